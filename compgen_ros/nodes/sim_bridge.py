"""Starts the sim_bridge node."""

import sys

from compgen_ros.nodes.runner import run_node


def main() -> int:
    return run_node('sim_bridge_node', 'SimBridgeNode')


if __name__ == '__main__':
    sys.exit(main())
