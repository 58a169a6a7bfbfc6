"""Turns the paper's data folders, in its generator's or its trainer's layout, into bags."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.language.conditions import AUTHORS_WORDS, PAPER_JOINTS, PAPER_VOCABULARY
from compgen_ros.language.vocabulary import normalise
from compgen_ros.sources import messages
from compgen_ros.sources.action_messages import action_info
from compgen_ros.sources.rosbag.writer import BagWriter

_log = logging.getLogger(__name__)
_PERIOD = 0.2
_GAP = 4.0  # between sequences, which need not follow on from one another


@dataclass(frozen=True)
class _Sequence:
    frames: list[Path]
    joints: np.ndarray
    sentence: str


def import_folders(source: Path, out: Path) -> None:
    """Each folder of sequences becomes one bag, at the same place below `out`."""
    folders = sorted({path.parent for path in source.rglob('sequence_*') if path.is_dir()})
    if not folders:
        raise CompgenError(f'{source} is no checkpoint file, and has no sequence_NNNN folders.')
    imported = 0
    for folder in folders:
        # A bag is never inside another.
        nested = folder == source and len(folders) > 1
        imported += _import_folder(folder, out / ('top' if nested else folder.relative_to(source)))
    if not imported:
        raise CompgenError(f'No sequence in {source} could be read.')
    _log.info('Imported %d sequences into %s.', imported, out)


def _import_folder(folder: Path, out: Path) -> int:
    count, time = 0, 1.0
    with BagWriter(out) as bag:
        for path in tqdm(_numbered(folder, 'sequence_*'), folder.name, unit='sequence'):
            try:
                sequence = _read_sequence(path)
            except (OSError, ValueError, EOFError, IndexError, CompgenError) as error:
                _log.warning('warning: skipping %s: %s', path, error)
                continue
            time = _write_sequence(bag, sequence, time) + _GAP
            count += 1
    return count


def _numbered(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(pattern), key=lambda path: (len(path.name), path.name))


def _read_sequence(folder: Path) -> _Sequence:
    frames = _numbered(folder, 'frame_*.png')
    if (folder / 'label.npy').exists():
        joints = [np.load(path).ravel() for path in _numbered(folder, 'joints_*.npy')]
        sentence = ' '.join(AUTHORS_WORDS[int(i)] for i in np.load(folder / 'label.npy').ravel())
    else:
        joints = [np.loadtxt(frame.with_suffix('.txt'))[: len(PAPER_JOINTS)] for frame in frames]
        found = re.findall(r'Sentence:(.*)', (folder / 'action.info').read_text())
        sentence = normalise(found[-1]) if found else ''
    PAPER_VOCABULARY.parse(sentence)
    if not frames or np.shape(joints) != (len(frames), len(PAPER_JOINTS)):
        raise CompgenError(f'it has {len(frames)} frames, and joints of shape {np.shape(joints)}')
    return _Sequence(frames, np.array(joints), sentence)


def _write_sequence(bag: BagWriter, sequence: _Sequence, start: float) -> float:
    """Images and angles are stored unchanged. Return the time of the last frame."""
    times: Sequence[float] = [start + i * _PERIOD for i in range(len(sequence.frames))]
    for time, frame, joints in zip(times, sequence.frames, sequence.joints, strict=True):
        state = messages.joint_state(time, PAPER_JOINTS, joints)
        bag.write('/joint_states', messages.JOINT_STATE, time, state)
        image = messages.compressed_image(messages.camera_header(time), 'png', frame.read_bytes())
        bag.write('/camera/image_raw/compressed', messages.COMPRESSED_IMAGE, time, image)
    label = Action(start - _PERIOD / 2, times[-1], sequence.sentence)
    bag.write('/label_info', messages.DIAGNOSTICS, label.end, action_info(label))
    bag.write('/label', messages.STRING, label.end, messages.string(label.sentence))
    return label.end
