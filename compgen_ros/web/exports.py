"""What the review page saves elsewhere: a clip, a label file, or a copy of a LeRobot dataset."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path

from compgen_ros.annotations.lerobot.writer import NUMBERS
from compgen_ros.annotations.table import LabelTable
from compgen_ros.core.action import Action
from compgen_ros.core.errors import CompgenError
from compgen_ros.evaluation.video import write_h264
from compgen_ros.web.playback import Playback
from compgen_ros.web.project import Project
from compgen_ros.web.server import shrink
from compgen_ros.workflows.annotate import annotate

LONGEST_CLIP = 600
_RATE, _WIDTH = 30, 1280


def clip(playback: Playback, start: float, end: float) -> bytes:
    """An MP4 file of the first camera."""
    if not 0 < end - start <= LONGEST_CLIP:
        raise CompgenError(f'A clip lasts at most {LONGEST_CLIP} s, and must end after it starts.')
    frames = (shrink(rgb, _WIDTH) for rgb in playback.frames(0, start, end, _RATE))
    if (first := next(frames, None)) is None:
        raise CompgenError('The camera has no picture of this action.')
    height, width = (side // 2 * 2 for side in first.shape[:2])
    even = (rgb[:height, :width].copy() for rgb in itertools.chain([first], frames))
    with tempfile.TemporaryDirectory() as folder:
        write_h264(path := Path(folder, 'clip.mp4'), even, (width, height), _RATE)
        return path.read_bytes()


def label_file(project: Project, rows: Sequence[Action]) -> bytes:
    """A new label file with these rows."""
    ordered = sorted(rows, key=lambda row: (row.recording, row.start))
    return LabelTable(project.labels, project.sources, new=True).to_bytes(ordered)


def lerobot_folder(project: Project) -> Path | None:
    """Where the next copy would go, beside the label file; None unless it is one dataset."""
    [path, *others] = {source.path for source in project.sources}
    if others or project.sources[0].episode is None:
        return None
    stem, parent = f'{path.resolve().name}-annotated', project.labels.resolve().parent
    if parent.is_relative_to(path.resolve()):
        parent = path.resolve().parent
    names = (f'{stem}-{number}' if number > 1 else stem for number in itertools.count(1))
    return next(parent / name for name in names if not (parent / name).exists())


def lerobot_copy(project: Project, rows: Sequence[Action]) -> str:
    """Write the dataset with these rows as its subtasks, and say where."""
    if (folder := lerobot_folder(project)) is None:
        raise CompgenError('Only the episodes of one LeRobot dataset can be copied with subtasks.')
    annotate(project.sources[0].path, out=folder, labels=rows)
    renumbered = f' Some episodes have new numbers, which {NUMBERS} lists.'
    return f'Wrote {folder}.' + renumbered * (folder / NUMBERS).exists()
