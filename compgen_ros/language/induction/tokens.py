"""Where a sentence may be cut: at spaces and punctuation, or anywhere in unspaced scripts."""

from __future__ import annotations

import re
from functools import lru_cache

from compgen_ros.language.forms import FULL_STOPS

_IDEOGRAPHS = '\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff'
_UNSPACED_LETTERS = '\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff'  # Thai, Lao, Burmese and Khmer.
_PUNCTUATION = ',;:()"/\u3001\u3002\uff0c'
_TOKEN = re.compile(
    rf"[^\s_'{_PUNCTUATION}{_IDEOGRAPHS}{_UNSPACED_LETTERS}]+'?|[^\s_]",
)
_PART_OF_A_WORD = (
    (re.compile(f'[{_IDEOGRAPHS}]'), 0.6),
    (re.compile(f'[{_UNSPACED_LETTERS}]'), 0.3),
)


@lru_cache(maxsize=20_000)
def spans(text: str) -> tuple[tuple[int, int], ...]:
    """The start and end of each token. A full stop that stands alone is none."""
    return tuple(found.span() for found in _TOKEN.finditer(text) if found[0].strip(FULL_STOPS))


def tokens(text: str) -> list[str]:
    """The words, punctuation marks and unspaced characters of `text`."""
    return [text[start:end] for start, end in spans(text)]


@lru_cache(maxsize=50_000)
def length(text: str) -> float:
    """About how many words `text` has. An unspaced character is a fraction of one."""
    return sum(
        next((weight for script, weight in _PART_OF_A_WORD if script.match(token)), 1.0)
        for token in tokens(text)
    )
