"""Finds the combinations of appearance words that the training sentences leave out.

If no book in the bags is white, every white thing teaches "not a book", and the model learns to
rule out shapes by their colour. So the loss passes over a word that would make such a combination.
"""

import torch
from torch import Tensor

from compgen_ros.language.vocabulary import APPEARANCE, Vocabulary


def masked_words(words: Tensor, vocabulary: Vocabulary) -> Tensor:
    """For sentences as indices (N, slots), the words that their loss leaves out, (N, all words).

    A slot has none unless most of its words remain as rivals, since a word is learned only from
    its rivals. A word without any example is always a rival, so that it is never said.
    """
    looks = {i for i, slot in enumerate(vocabulary.slots) if slot.kind == APPEARANCE}
    handled = words[:, 0] >= 0
    sentences, places = words[handled].unique(dim=0, return_inverse=True)
    parts = []
    for i, slot in enumerate(vocabulary.slots):
        masked = torch.zeros(len(words), len(slot.words), dtype=torch.bool)
        if i in looks:
            others = sentences[:, sorted(looks - {i})]
            said = sentences[:, i, None] == torch.arange(len(slot.words))
            met = (others[:, None] == others).all(2).float() @ said.float() > 0
            most = 2 * met.sum(1, keepdim=True) > said.any(0).sum()
            masked[handled] = (said.any(0) & ~met & most)[places]
        parts.append(masked)
    return torch.cat(parts, 1)
