"""The table of recording formats, and the one way to open what a user names."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from compgen_ros.core.errors import CompgenError
from compgen_ros.sources.base import PARTIAL, Selection, Source, some_of
from compgen_ros.sources.lerobot.dataset import EPISODE_NAME, is_dataset
from compgen_ros.sources.lerobot.source import find_episodes
from compgen_ros.sources.rosbag.source import find_bag_sources
from compgen_ros.sources.video import VideoSource, find_videos

FORMATS: dict[str, Callable[[Path, Selection], Iterable[Source]]] = {
    'LeRobot meta/info.json': find_episodes,
    'video': find_videos,
    '.mcap, .db3 or .bag file': find_bag_sources,
}
"""What each format looks like, and the function that finds it in a file or in one folder."""


def open_sources(paths: Iterable[Path], selection: Selection | None = None) -> list[Source]:
    """Open files, folders and episodes by their names. A bad one among others is skipped."""
    found: dict[Path, Source] = {}
    warnings: list[str] = []
    selection = selection or Selection()
    for path, chosen in _selections(paths, selection).items():
        sources = _find(path, chosen)
        found.update({Path(source.name).resolve(): source for source in sources})
    if selection.episodes is not None and all(s.episode is None for s in found.values()):
        raise CompgenError('--episodes-only chooses from a LeRobot dataset, and none was given.')
    usable, problems = [], []
    for source in found.values():
        try:
            source.check()
            usable.append(source)
        except CompgenError as error:
            problems.append(str(error))
            warnings += source.warnings
    if not usable:
        more = [f'{len(problems) - 3} more cannot be read.'] * (len(problems) > 3)
        raise CompgenError(' '.join([*dict.fromkeys(problems[:3]), *more]))
    usable[0].warnings.extend(dict.fromkeys(w for w in warnings if w not in usable[0].warnings))
    for problem in dict.fromkeys(problems):
        usable[0].warnings.add(f'{problem} Skipping that recording.')
    return usable


def _selections(paths: Iterable[Path], selection: Selection) -> dict[Path, Selection]:
    """What to take from each path. The episodes that are named open their dataset only once."""
    chosen: dict[Path, Selection] = {}
    named: dict[Path, set[int]] = {}
    for path in paths:
        if path.exists():
            chosen[path] = selection
        elif not (name := EPISODE_NAME.fullmatch(path.name)) or not is_dataset(path.parent):
            raise CompgenError(f'{path} does not exist.')
        elif chosen.get(path.parent) is not selection:
            named.setdefault(path.parent, set()).add(int(name[1]))
            chosen[path.parent] = replace(selection, episodes=frozenset(named[path.parent]))
    return chosen


def _walk(path: Path, faults: list[str]) -> Iterator[Path]:
    """A file, or a folder and each one below it once. What lies inside a dataset is its own."""
    if path.is_file():
        yield path
        return
    seen = set()
    walk = os.walk(path, onerror=lambda error: faults.append(f'{error}.'), followlinks=True)
    for name, below, _ in walk:
        new = (real := (folder := Path(name)).resolve()) not in seen
        seen.add(real)
        shown = sorted(each for each in below if each[0] != '.' and not each.endswith(PARTIAL))
        below[:] = shown if new and not is_dataset(folder) else []
        if new:
            yield folder


def _find(path: Path, selection: Selection) -> list[Source]:
    sources: list[Source] = []
    faults: list[str] = []
    for place in _walk(path, faults):
        try:
            sources += [source for find in FORMATS.values() for source in find(place, selection)]
        except CompgenError as error:
            faults.append(str(error))
    if not sources:
        nothing = f'{path} holds no recording: no {", no ".join(FORMATS)} is in it.'
        raise CompgenError(' '.join(faults) or nothing)
    if path.is_file():  # A bag may have any name, so it comes last and takes what is left.
        return sources[:1]
    faults = [f'{fault} Skipping that folder.' for fault in faults]
    videos = [source.name for source in sources if isinstance(source, VideoSource)]
    others = [source for source in sources if not isinstance(source, VideoSource)]
    if videos and any(source.episode is None for source in others):
        sources = others
        faults.append(
            f'{path} holds bags, so the videos in it are skipped: {some_of(videos)}. They probably '
            'show the same actions. To read them, name them.'
        )
    for fault in faults:
        sources[0].warnings.add(fault)
    return sources
