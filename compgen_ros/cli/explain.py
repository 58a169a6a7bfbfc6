"""compgen-ros explain"""

import argparse
import logging

from compgen_ros.bags.recording import Recording, open_recordings
from compgen_ros.cli import options as shared
from compgen_ros.errors import CompgenError, require
from compgen_ros.model.captioning import MIN_FRAMES
from compgen_ros.model.inputs import Inputs
from compgen_ros.stream.actions import Frame
from compgen_ros.stream.settings import StreamSettings
from compgen_ros.training.pictures import write_sheets

_log = logging.getLogger(__name__)
_TOLERANCE = 0.05


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_bags(parser)
    shared.add_model(parser)
    add = parser.add_argument
    add('--action', type=shared.at_least(1), required=True, metavar='K', help='as inspect counts')
    add('--out', type=shared.picture, required=True, metavar='FILE', help='a .png or .jpg')
    add('--steps', type=shared.at_least(2), default=32, help='of the integral; default: 32')


def run(options: argparse.Namespace) -> None:
    attribution = require('compgen_ros.training.attribution', 'train')
    shared.refuse_to_overwrite(options.out)
    model = shared.model(options)
    recordings = open_recordings(options.bags, shared.topics(options))
    settings = shared.stream(options, model.config.stream)
    frames = _frames_of(recordings, settings, options.action)
    rows = []
    for each in attribution.attribute(model, frames, options.steps):
        line = (
            f'{each.word}: the pixels add {each.gain:.2f} to its logit; their attributions sum to '
            f'{each.heat.sum():.2f}'
        )
        print(line, flush=True)
        if each.incompleteness > _TOLERANCE:
            _log.warning('warning: that is %.0f%% off. Raise --steps.', 100 * each.incompleteness)
        rows.append((line, attribution.heat_strip(each)))
    write_sheets(options.out, iter(rows))


def _frames_of(recordings: list[Recording], settings: StreamSettings, wanted: int) -> list[Inputs]:
    number = 0
    for recording in recordings:
        actions = recording.detect(settings)
        if wanted <= number + len(actions):
            events = recording.replay(settings, [actions[wanted - number - 1]])
            frames = [f for e in events if isinstance(e, Frame) and (f := Inputs.of(e))]
            if len(frames) < MIN_FRAMES:
                raise CompgenError(f'Action {wanted} has only {len(frames)} frames.')
            return frames
        number += len(actions)
    raise CompgenError(f'There is no action {wanted}: {number} were detected.')
