"""Starts the captioner node."""

import sys

from compgen_ros.nodes.runner import run_node


def main() -> int:
    return run_node('captioner_node', 'CaptionerNode')


if __name__ == '__main__':
    sys.exit(main())
