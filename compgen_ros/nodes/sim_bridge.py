"""Starts the sim_bridge node."""

import functools
import sys

from compgen_ros.nodes.runner import run_node

main = functools.partial(
    run_node, 'compgen_ros.nodes.sim_bridge_node:SimBridgeNode', publishes_frames=True
)

if __name__ == '__main__':
    sys.exit(main())
