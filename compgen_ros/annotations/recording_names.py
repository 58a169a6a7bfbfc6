"""How a label file names recordings: by their path from its folder, so that both may be moved."""

from __future__ import annotations

import filecmp
import functools
import os
import re
import unicodedata
import urllib.parse
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from compgen_ros.core.errors import CompgenError
from compgen_ros.sources.base import Source

_ABSOLUTE = re.compile(r'[/~]|\w+:/')
_UPLOADED = re.compile(r'.*(?:/upload/\d+/[0-9a-f]{8}-|/local-files/\?d=)(.+)')  # by Label Studio
_EPISODE = re.compile(r'(.*?)/?(?:(?:videos|data)/chunk-\d+/(?:[^/]+/)?)?episode_(\d{1,9})(\.\w+)?')

Parts = tuple[str, ...]


def _parts(name: str) -> Parts:
    parts = unicodedata.normalize('NFC', name).lower().replace('\\', '/').split('/')
    return tuple(part for part in parts if part not in ('', '.', '..'))


class RecordingNames:
    """Finds the recording that a row is about. `names` are all those that the file has."""

    def __init__(
        self, sources: Sequence[Source], folder: Path, names: Collection[str] = ()
    ) -> None:
        self._sources, self._folder = sources, folder.resolve()
        self._at: dict[Path, dict[int | None, Source]] = defaultdict(dict)
        self._by_ending: dict[Parts, dict[Path, None]] = defaultdict(dict)
        for source in sources:
            self._at[source.path][source.episode] = source
        for path in self._at:
            for full in (path.absolute(), path.resolve()):
                for form in {full, full.with_suffix('') if path.is_file() else full}:
                    parts = _parts(os.path.normpath(form))
                    for first in range(len(parts) + 1):
                        self._by_ending[parts[first:]][path] = None
        self._uses = Counter(p[i:] for p in set(map(_parts, names)) for i in range(len(p)))
        self._paths = functools.cache(self._paths_named)

    def find(self, name: str, episode: int | None) -> Source | None:
        """The one recording that fits, or None if the row is about one that was not given."""
        name = name.replace('\\', '/')
        paths = self._paths(name)
        if not paths and (uploaded := _UPLOADED.fullmatch(name)):
            paths = self._paths(name := urllib.parse.unquote(uploaded[1]).replace('\\', '/'))
        if not paths and (part := _EPISODE.fullmatch(name)):
            paths, episode = (
                [p for p in self._paths(part[1]) if None not in self._at[p]],
                int(part[2]),
            )
        found: list[Source] = []
        for episodes in (self._at[path] for path in paths):
            if episode is None or None in episodes:  # Beside a video, a number is the user's own.
                found += episodes.values()
            elif episode in episodes:
                found.append(episodes[episode])
        if not name and episode is not None and len(found) > 1:
            numbered = [s for s in found if s.episode is not None]
            stems = [s for s in found if s.path.stem.lstrip('0') == str(episode or '')]
            found = numbered or stems or found
        if len(found) > 1:
            one_dataset = len({source.path for source in found}) == 1
            column = 'episode' if one_dataset else 'bag or file'
            given = '' if one_dataset or not name else f', "{name}",'
            raise CompgenError(
                f'the {column} column{given} must name one of {len(found)} recordings'
            )
        return found[0] if found else None

    def path_of(self, source: Source) -> str:
        """Its path from the file's folder. That never looks like a date or a formula."""
        path = Path(os.path.abspath(source.path))  # noqa: PTH100
        relative = os.path.relpath(path.parent.resolve() / path.name, self._folder)
        return relative if relative.startswith('../') else f'./{relative}'

    def _paths_named(self, name: str) -> list[Path]:
        """What lies at a name is what it means. If nothing does, it is the end of a path."""
        parts = _parts(name)
        alike = list(self._by_ending.get(parts, ()))
        if name and os.path.exists(there := self._folder / name):  # noqa: PTH110
            same = self._by_ending.get(_parts(str(there.resolve())), ())
            copies = (p for p in alike if p.is_file() and filecmp.cmp(p, there, shallow=False))
            return [path for path in same if path.samefile(there)] or list(copies)
        if alike or not _ABSOLUTE.match(name):
            return alike
        # On another machine, the recording and its folder had the same names as here.
        endings = (parts[first:] for first in range(len(parts) - 1))
        ending = next((each for each in endings if each in self._by_ending), None)
        return list(self._by_ending[ending]) if ending and self._uses[ending] <= 1 else []
