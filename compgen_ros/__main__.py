"""`python -m compgen_ros` is `compgen-ros`."""

import sys

from compgen_ros.cli.main import main

if __name__ == '__main__':
    sys.exit(main())
