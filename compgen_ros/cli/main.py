"""The entry point: the one place that turns expected errors into a message and an exit status."""

import argparse
import keyword
import logging
import os
import shlex
import sys
from collections.abc import Sequence
from types import ModuleType

from compgen_ros import __version__
from compgen_ros.errors import CompgenError, require

VERBS = {
    'demo': 'run the simulator and the captioner, and print each caption beside the truth',
    'generate': 'write labelled bags from the simulator',
    'record': 'record camera, joints, labels and captions to a bag',
    'inspect': "list a bag's topics and actions, and write a label file to fill in",
    'caption': 'caption the actions in a bag',
    'train': 'train a model on labelled bags',
    'eval': 'score a model on labelled bags',
    'explain': 'draw which pixels spoke for each word of a caption',
    'study': "generate, train and score a grid of conditions, as in the paper's Table 1",
    'bench': "measure the live captioner's speed beside that of the paper's model",
    'import': "turn the paper's data folders into bags, or its checkpoints into models",
    'check-sim': 'try everything that we rely on in your CoppeliaSim',
}


def _verb_module(name: str) -> ModuleType:
    module = name.replace('-', '_') + '_' * keyword.iskeyword(name)
    return require(f'compgen_ros.cli.{module}', 'sim')


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(
        'compgen-ros', description='A robot arm that says what it just did.'
    )
    parser.add_argument('--version', action='version', version=__version__)
    verbs = parser.add_subparsers(metavar='VERB', required=True)
    logging.basicConfig(format='%(message)s', force=True)
    logging.getLogger('compgen_ros').setLevel(logging.INFO)
    try:
        for name, purpose in VERBS.items():
            verb = verbs.add_parser(name, help=purpose, description=purpose)
            if name in arguments[:1]:  # only the chosen verb's imports are paid for
                module = _verb_module(name)
                module.add_arguments(verb)
                verb.set_defaults(run=module.run, command=shlex.join([parser.prog, *arguments]))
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
