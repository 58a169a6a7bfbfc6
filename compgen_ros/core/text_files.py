"""Reads the text and YAML files that people write, within limits."""

from __future__ import annotations

import contextlib
import logging
from pathlib import Path
from typing import Any

import yaml

from compgen_ros.core.errors import CompgenError

_log = logging.getLogger(__name__)
MAX_YAML_BYTES = 2_000_000
MAX_YAML_DEPTH = 50
MAX_YAML_VALUES = 500_000
"""What an alias stands for is counted each time that it is used."""


def read_text(path: Path, limit: int) -> str:
    """A file of at most `limit` bytes, in any encoding that editors and spreadsheets save."""
    with path.open('rb') as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise CompgenError(f'{path} is larger than the limit for such a file, {limit / 1e6:g} MB.')
    with contextlib.suppress(UnicodeDecodeError):
        return data.decode('utf-8-sig')
    import chardet  # here, so that the nodes start without it

    # Many lines of plain ASCII would drown the few that tell. UTF-16 has no such lines.
    lines = data.splitlines(keepends=True)
    telling = b''.join(lines[:3] + [line for line in lines[3:] if not line.isascii()])
    telling = data if b'\0' in data else telling
    found = chardet.detect(
        telling, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True
    )
    try:
        text = data.decode(encoding := found['encoding'] or 'utf-8')
    except UnicodeDecodeError as error:
        raise CompgenError(
            f'{path} is damaged, or is not text (see byte {error.start}). Save it as UTF-8.'
        ) from error
    if not encoding.lower().startswith('utf'):
        _log.warning(
            'warning: %s is not Unicode, and is read as %s. If its words look wrong, save it as '
            'UTF-8.',
            path,
            encoding,
        )
    return text


def read_yaml(path: Path, as_text: bool = False) -> Any:
    """A YAML file's value. With `as_text`, words such as "on", "no" and "10" stay text."""
    text = read_text(path, MAX_YAML_BYTES)
    try:
        _check_yaml(text)
        return yaml.load(text, yaml.BaseLoader if as_text else yaml.SafeLoader)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # PyYAML raises all of these for a value that does not fit its tag, such as 2026-13-01.
        raise CompgenError(str(error).replace('"<unicode string>"', path.name)) from error


class _Collection:
    """A list or mapping that is being read."""

    def __init__(self, event: yaml.CollectionStartEvent, values_before: int) -> None:
        self.anchor, self.values_before = event.anchor, values_before
        self.keys: set[str] | None = set() if isinstance(event, yaml.MappingStartEvent) else None
        self.items = self.depth = 0


def _check_yaml(text: str) -> None:
    """Refuse repeated keys, and what is too deep or too large, before any of it is built."""
    values, stack = 0, list[_Collection]()
    anchors: dict[str | None, tuple[int, int]] = {}  # the values and the depth of each
    for event in yaml.parse(text, yaml.BaseLoader):
        line = f'line {event.start_mark.line + 1}' if event.start_mark else ''
        size, depth = 1, 0
        if isinstance(event, yaml.CollectionEndEvent):
            done = stack.pop()
            size, depth = 0, done.depth + 1
            anchors[done.anchor] = values - done.values_before, depth
        elif not isinstance(event, yaml.NodeEvent):
            continue
        elif stack:
            _count_item(stack[-1], event, line)
        if isinstance(event, yaml.AliasEvent):
            if any(collection.anchor == event.anchor for collection in stack):
                raise CompgenError(f'{line}: the alias *{event.anchor} stands inside itself')
            size, depth = anchors.get(event.anchor, (1, 0))
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Collection(event, values))
        if stack:
            stack[-1].depth = max(stack[-1].depth, depth)
        if len(stack) + depth > MAX_YAML_DEPTH:
            raise CompgenError(f'{line}: it is nested deeper than the limit, {MAX_YAML_DEPTH}')
        if (values := values + size) > MAX_YAML_VALUES:
            raise CompgenError(
                f'{line}: with its aliases, it has more values than the limit, {MAX_YAML_VALUES:,}'
            )


def _count_item(parent: _Collection, event: yaml.NodeEvent, line: str) -> None:
    parent.items += 1
    if parent.keys is not None and parent.items % 2 and isinstance(event, yaml.ScalarEvent):
        if event.value in parent.keys and event.value != '<<':
            raise CompgenError(f'{line}: the key "{event.value}" is repeated; keep one of them')
        parent.keys.add(event.value)
