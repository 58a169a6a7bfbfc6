"""The entry point: the one place that turns expected errors into a message and an exit status."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence

from compgen_ros import __version__
from compgen_ros.core.errors import CompgenError, needs_extra


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    parser = argparse.ArgumentParser(
        'compgen-ros', description='A robot arm that says what it just did.'
    )
    parser.add_argument('--version', action='version', version=__version__)
    verbs = parser.add_subparsers(metavar='VERB', required=True)
    logging.getLogger('compgen_ros').setLevel(logging.INFO)
    try:
        with needs_extra('sim'):
            from tqdm.contrib import DummyTqdmFile

            from compgen_ros.cli.verbs import VERBS
        # A warning gets a line of its own, and not the end of a progress bar's.
        logging.basicConfig(format='%(message)s', stream=DummyTqdmFile(sys.stderr), force=True)
        for name, (module, purpose) in VERBS.items():
            verb = verbs.add_parser(name, help=purpose, description=purpose)
            module.add_arguments(verb)
            verb.set_defaults(run=module.run)
        options = parser.parse_args(arguments)
        return options.run(options) or 0
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (CompgenError, OSError) as error:
        print(f'error: {error}', file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
