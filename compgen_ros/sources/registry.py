"""The table of recording formats, and the one way to open what a user names."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from compgen_ros.core.errors import CompgenError
from compgen_ros.sources.base import Selection, Source, some_of
from compgen_ros.sources.lerobot.source import episode_named, find_episodes
from compgen_ros.sources.rosbag.source import find_bag_sources
from compgen_ros.sources.video import VideoSource, find_videos

FORMATS: dict[str, Callable[[Path, Selection], Iterable[Source]]] = {
    'LeRobot meta/info.json': find_episodes,
    'video': find_videos,
    '.mcap, .db3 or .bag file': find_bag_sources,
}
"""What each format looks like, and the function that finds its recordings at or below a path."""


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
        elif (number := episode_named(path)) is None:
            raise CompgenError(f'{path} does not exist.')
        elif chosen.get(path.parent) is not selection:
            named.setdefault(path.parent, set()).add(number)
            chosen[path.parent] = replace(selection, episodes=frozenset(named[path.parent]))
    return chosen


def _find(path: Path, selection: Selection) -> list[Source]:
    sources = [source for find in FORMATS.values() for source in find(path, selection)]
    if not sources:
        raise CompgenError(f'{path} holds no recording: no {", no ".join(FORMATS)} is in it.')
    if path.is_file():  # A bag may have any name, so it comes last and takes what is left.
        return sources[:1]
    videos = [source.name for source in sources if isinstance(source, VideoSource)]
    others = [source for source in sources if not isinstance(source, VideoSource)]
    if videos and any(source.episode is None for source in others):
        others[0].warnings.add(
            f'{path} holds bags, so the videos in it are skipped: {some_of(videos)}. They probably '
            'show the same actions. To read them, name them.'
        )
        return others
    return sources
