"""Writes the function words of an English sentence in one way. It needs no library."""

from __future__ import annotations

import functools
import re

_VERB = r'(?:^|(?<=\band ))'
_THING = r'(the (?:(?!\band\b).)+?)'
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r'^please |,? please$', ''),
        (r',? (?:and )?then |, and ', ' and '),
        (r'(?<!\bthe )\ban? (?=\w\w)(?!(?:and|to|in|on|from)\b)', 'the '),
        (r'\b(for|back|up|down|to)wards\b', r'\1ward'),
        (r'\bgray\b', 'grey'),
        (r'(?<!\bthe )\b(?:inside of|inside|into)\b', 'in'),
        (r'\b(?:on top of|onto|upon)\b', 'on'),
        (r'\b(?:underneath|beneath)\b', 'under'),
        (r'\bbeside\b', 'next to'),
        (rf'{_VERB}placed? ', 'put '),
        (rf'{_VERB}shut (?=the )(?!.*\b(?:off|down)\b)', 'close '),
        (rf'{_VERB}switch (on|off) ', r'turn \1 '),
        (rf'{_VERB}(?:turn|switch) {_THING} (on|off)$', r'turn \2 \1'),
        (rf'{_VERB}pick {_THING} up\b', r'pick up \1'),
        (
            rf'{_VERB}(?:pick up|pick|take|remove) {_THING} (?:from|out of) (?=the )',
            r'take \1 from ',
        ),
        (r'\band put (?:it|them) ', 'and put '),
        (
            r'^(?:pick up|pick|take|grab) (the (?:(?!\b(?:and|from|out|off|in|on)\b).)+?) '
            r'and put (?=(?:in|on) )',
            r'put \1 ',
        ),
    )
]


@functools.lru_cache(maxsize=10_000)
def gist(sentence: str) -> str:
    """A normalised sentence, with its function words in one way. Without "the", it is unchanged."""
    for pattern, replacement in _REWRITES if 'the' in sentence.split() else ():
        sentence = pattern.sub(replacement, sentence)
    return sentence
