"""compgen-ros explain"""

import argparse
import logging

from compgen_ros.cli import options as shared
from compgen_ros.core.errors import CompgenError, needs_extra
from compgen_ros.core.frames import MIN_FRAMES, Frame
from compgen_ros.core.settings import StreamSettings
from compgen_ros.evaluation.pictures import write_sheets
from compgen_ros.segmenters.replay import find_segments, frames_of
from compgen_ros.sources.base import Source

_log = logging.getLogger(__name__)
_TOLERANCE = 0.05


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_bags(parser)
    shared.add_model(parser)
    add = parser.add_argument
    add(
        '--action',
        type=shared.at_least(1),
        required=True,
        metavar='K',
        help='as inspect counts',
    )
    add('--out', type=shared.picture, required=True, metavar='FILE', help='a .png or .jpg')
    add('--steps', type=shared.at_least(2), default=32, help='of the integral; default: 32')


def run(options: argparse.Namespace) -> None:
    with needs_extra('train'):
        from compgen_ros.evaluation import attribution
    shared.refuse_to_overwrite(options.out)
    model = shared.model(options)
    sources = shared.sources(options, model.config.stream)
    settings = shared.overrides(options).apply(model.config.stream)
    frames = _frames_of(sources, settings, options.action)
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


def _frames_of(sources: list[Source], settings: StreamSettings, wanted: int) -> list[Frame]:
    number = 0
    for source in sources:
        actions = find_segments(source, settings)
        if wanted <= number + len(actions):
            [frames] = frames_of(source, settings, [actions[wanted - number - 1]])
            if len(frames) < MIN_FRAMES:
                raise CompgenError(f'Action {wanted} has only {len(frames)} frames.')
            return frames
        number += len(actions)
    raise CompgenError(f'There is no action {wanted}: {number} were detected.')
