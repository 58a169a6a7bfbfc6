"""Starts the captioner node."""

import functools
import sys

from compgen_ros.nodes.runner import run_node

main = functools.partial(run_node, 'compgen_ros.nodes.captioner_node:CaptionerNode')

if __name__ == '__main__':
    sys.exit(main())
