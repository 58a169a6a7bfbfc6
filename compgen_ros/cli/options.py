"""Arguments that several verbs share."""

import argparse
import contextlib
import dataclasses
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from compgen_ros.core.action import Action
from compgen_ros.core.defaults import RUNTIMES
from compgen_ros.core.settings import (
    COMPLETIONS,
    ROTATIONS,
    THRESHOLDS,
    Mounting,
    Overrides,
    StreamSettings,
)
from compgen_ros.model.config import model_folder
from compgen_ros.pipeline import Model
from compgen_ros.sim.backends import PACES, RESTED, SIMULATORS, Backend
from compgen_ros.sources.base import Selection, Source
from compgen_ros.sources.registry import open_sources
from compgen_ros.workflows import batch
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


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(',') if name.strip())


def add_bags(
    parser: argparse.ArgumentParser,
    name: str = 'BAG',
    purpose: str = 'a bag, a video, a LeRobot dataset, or a folder of them',
) -> None:
    """Add the recordings, and the options for reading them."""
    parser.add_argument('bags', nargs='+', type=Path, metavar=name, help=purpose)
    group = parser.add_argument_group('reading recordings')
    group.add_argument(
        '--camera',
        '--image-topic',
        action='append',
        dest='cameras',
        metavar='NAME',
        help='an image topic or a LeRobot key; repeat it for several cameras',
    )
    for name in ('joint', 'label'):
        group.add_argument(f'--{name}-topic', help='needed if there are several candidates')
    group.add_argument('--action-name', metavar='NAME', help="follow this ROS action's goals")
    group.add_argument('--joints', type=_names, metavar='A,B,C', help="names, in the model's order")
    group.add_argument('--flip', action='store_true', help='the camera sends its bottom row first')
    group.add_argument(
        '--rotate', type=int, choices=ROTATIONS, default=0, help='turn the picture clockwise'
    )
    group = parser.add_argument_group('finding actions')
    for name, about in THRESHOLDS.items():
        flag = '--' + name.replace('_', '-')
        group.add_argument(flag, type=float, metavar='X', help=about['help'].lower())


def add_model(parser: argparse.ArgumentParser, purpose: str = 'default: the shipped model') -> None:
    """Add the options that choose a model and how it runs."""
    parser.add_argument('--model', type=Path, metavar='DIR', help=purpose)
    parser.add_argument('--runtime', choices=RUNTIMES, default='onnx')
    parser.add_argument('--completion', choices=COMPLETIONS, help='what ends an action')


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
    own = 'recordings', 'json', 'run', 'command'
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


def add_whole(parser: argparse.ArgumentParser) -> None:
    """For the verbs that find the actions in videos and episodes."""
    parser.add_argument('--whole', action='store_true', help='each video or episode is one action')


def add_batch(parser: argparse.ArgumentParser) -> None:
    """For the verbs that caption many recordings; see `captioning`."""
    add = parser.add_argument_group('many recordings').add_argument
    add('--jobs', type=at_least(1), metavar='N', help='work on N at once, and resume if run again')
    add('--cluster', choices=('slurm', 'local'), help='run them as submitit jobs')
    add('--cache', type=Path, metavar='DIR', help='where finished captions are kept, to resume')


@contextlib.contextmanager
def captioning(
    options: argparse.Namespace, model: Model, settings: StreamSettings, sources: Sequence[Source]
) -> Iterator[Callable[[Source], Iterable[Action]]]:
    """Give a function that captions one of `sources`: here and now, or else in a batch."""
    given = {f.name for f in dataclasses.fields(BatchOptions)} & set(vars(options))
    chosen = BatchOptions(**{**{name: getattr(options, name) for name in given}, 'model': model})
    with batch.captioning(chosen, sources) as captions:
        yield captions


def add_json(parser: argparse.ArgumentParser) -> None:
    """Add --json."""
    parser.add_argument('--json', action='store_true', help='print only JSON on standard output')


def backend(options: argparse.Namespace) -> Backend:
    """The simulator that the command line chooses."""
    return Backend(options.simulator, options.host, options.port)


def named_model(name: str) -> Path:
    """A model folder, or for "shipped" that of the shipped model."""
    return model_folder(None if name == 'shipped' else name)


def selection(options: argparse.Namespace) -> Selection:
    """The streams that the command line chooses."""
    cameras = tuple(dict.fromkeys(options.cameras or ()))
    return Selection(cameras, options.joint_topic, options.label_topic, options.action_name)


def sources(options: argparse.Namespace, settings: StreamSettings | None = None) -> list[Source]:
    """The recordings that the command line names, by default with a model's own cameras."""
    chosen = selection(options)
    return open_sources(options.bags, chosen.for_model(settings) if settings else chosen)


def overrides(options: argparse.Namespace) -> Overrides:
    """What the command line changes in the settings of a model or a recording."""
    given = vars(options)
    return Overrides(
        () if given.get('no_joints') else options.joints,
        Mounting(options.flip, options.rotate),
        given.get('completion') or 'action' * bool(options.action_name and 'completion' in given),
        {name: given[name] for name in THRESHOLDS if given[name] is not None},
        given.get('whole', False),
    )
