"""compgen-ros caption"""

import argparse
import json
import logging
from pathlib import Path

from compgen_ros.bags.recording import Recording, each_usable, open_recordings
from compgen_ros.cli import options as shared
from compgen_ros.errors import CompgenError
from compgen_ros.language.vocabulary import NOTHING
from compgen_ros.model.captioning import Caption
from compgen_ros.training.evaluation import caption_recording
from compgen_ros.training.pictures import write_video

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_bags(parser)
    shared.add_model(parser)
    parser.add_argument('--video', type=Path, metavar='FILE', help='write a subtitled .mp4 or .avi')
    parser.add_argument('--all', action='store_true', help='also list motions called "nothing"')
    shared.add_json(parser)


def run(options: argparse.Namespace) -> None:
    model = shared.model(options)
    settings = shared.stream(options, model.config.stream)
    recordings = open_recordings(options.bags, shared.topics(options))
    if options.video and len(recordings) > 1:
        raise CompgenError(f'--video takes one bag, and there are {len(recordings)}. Name one.')
    shared.refuse_to_overwrite(options.video)

    def caption_bag(recording: Recording) -> None:
        captions = []
        for caption in caption_recording(model, recording, settings):
            if options.all or caption.sentence != NOTHING:
                captions.append(caption)
                print(
                    _line(caption, recording.bag.path, options.json, len(recordings) > 1),
                    flush=True,
                )
        if not captions:
            _log.warning('warning: %s has no action to caption.', recording.bag.path)
        if options.video:
            write_video(options.video, recording, settings, captions)
            _log.info('Wrote %s.', options.video)

    list(each_usable(recordings, caption_bag))


def _line(caption: Caption, bag: Path, as_json: bool, name_bag: bool) -> str:
    if as_json:
        times = {'start': round(caption.start, 3), 'end': round(caption.end, 3)}
        said = {'caption': caption.sentence, 'confidence': round(caption.confidence, 4)}
        return json.dumps({**times, **said, 'bag': str(bag)})
    line = (
        f'{caption.start:9.2f} {caption.end:9.2f}  {caption.sentence:32} {caption.confidence:.2f}'
    )
    return f'{line}  {bag}' if name_bag else line
