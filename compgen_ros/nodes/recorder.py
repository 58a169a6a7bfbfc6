"""Starts the recorder node."""

import sys

from compgen_ros.nodes.runner import run_node


def main() -> int:
    return run_node('recorder_node', 'RecorderNode')


if __name__ == '__main__':
    sys.exit(main())
