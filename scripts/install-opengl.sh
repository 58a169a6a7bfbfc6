#!/bin/sh
# MuJoCo draws with OSMesa. Install it where that needs no password; otherwise say how.
set -eu

has() {
    "${PYTHON:-python3}" -c "import ctypes.util, sys; sys.exit(not ctypes.util.find_library('$1'))"
}

if [ "$(uname)" != Linux ] || [ -n "${MUJOCO_GL:-}" ] || has OSMesa; then
    exit 0
fi
if [ "$(id -u)" = 0 ]; then as_root=env; else as_root='sudo -n'; fi
if command -v apt-get >/dev/null && $as_root true 2>/dev/null; then
    echo 'Installing libosmesa6'
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq libosmesa6 >/dev/null
elif ! has EGL; then
    echo 'The simulator needs an OpenGL library. Run: sudo apt-get install libosmesa6'
    exit 2
fi
