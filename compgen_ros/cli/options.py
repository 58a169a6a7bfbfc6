"""Arguments that several verbs share."""

import argparse
import dataclasses
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from compgen_ros.core.defaults import PACES, RESTED
from compgen_ros.sim.backends import SIMULATORS, Backend
from compgen_ros.workflows.options import BagOptions, BatchOptions, ModelOptions

_GROUPS = {
    BagOptions: 'reading recordings and finding actions',
    ModelOptions: 'the model',
    BatchOptions: 'many recordings',
}


def at_least(least: int) -> Callable[[str], int]:
    """An argument type: a whole number of `least` or more."""

    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f'"{text}" is not a whole number of {least} or more')
        return int(text)

    return whole_number


def picture(text: str) -> Path:
    """An argument type: the name of a PNG or JPEG file."""
    if Path(text).suffix.lower() not in ('.png', '.jpg', '.jpeg'):
        raise argparse.ArgumentTypeError(f'"{text}" does not end in .png or .jpg')
    return Path(text)


def add_recordings(
    parser: argparse.ArgumentParser,
    kind: type[BagOptions],
    without: Collection[str] = (),
    name: str = 'BAG',
    purpose: str = 'a bag, a video, a LeRobot dataset, or a folder of them',
) -> None:
    """Add `recordings`, and a flag for each of the shared options of some kind."""
    parser.add_argument('recordings', nargs='+', type=Path, metavar=name, help=purpose)
    declared = set(without)
    for part, title in _GROUPS.items():
        if issubclass(kind, part):
            add = parser.add_argument_group(title).add_argument
            for each in dataclasses.fields(part):
                if each.name not in declared:
                    add('--' + each.name.replace('_', '-'), default=each.default, **each.metadata)
                    declared.add(each.name)


def keywords(options: argparse.Namespace) -> dict[str, Any]:
    """A command line's options, as its job takes them."""
    own = 'recordings', 'json', 'run'
    return {name: value for name, value in vars(options).items() if name not in own}


def add_labels(parser: argparse.ArgumentParser, purpose: str) -> None:
    """For the verbs that take labels as the truth."""
    add = parser.add_argument
    add('--labels', metavar='CSV', help=purpose)
    add('--trust-model-labels', action='store_true', help='take model-labelled rows as true too')


def add_pace(parser: argparse.ArgumentParser) -> None:
    """How the simulated arm moves."""
    parser.add_argument(
        '--pace',
        choices=PACES,
        default=RESTED,
        help='fluent: no rests, varied speed, pauses within actions, and noisy, late joints',
    )


def add_simulator(parser: argparse.ArgumentParser, default: str = Backend.simulator) -> None:
    """Add the options that choose a simulator."""
    parser.add_argument('--simulator', choices=SIMULATORS, default=default)
    parser.add_argument('--host', default=Backend.host, help="CoppeliaSim's host")
    parser.add_argument('--port', type=at_least(1), default=Backend.port, help='and its ZMQ port')


def add_json(parser: argparse.ArgumentParser) -> None:
    """Add --json."""
    parser.add_argument('--json', action='store_true', help='print only JSON on standard output')


def backend(options: argparse.Namespace) -> Backend:
    """The simulator that the command line chooses."""
    return Backend(options.simulator, options.host, options.port)
