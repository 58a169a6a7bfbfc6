"""Starts the recorder node."""

import functools
import sys

from compgen_ros.nodes.runner import run_node

main = functools.partial(run_node, 'compgen_ros.nodes.recorder_node:RecorderNode')

if __name__ == '__main__':
    sys.exit(main())
