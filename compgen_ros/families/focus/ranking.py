"""The order in which an action's frames are looked at, in training and in use alike."""

from collections.abc import Iterator

import numpy as np


def best_first(attention: np.ndarray, ends: bool) -> Iterator[int]:
    """Each next frame adds most to the slots that have seen least of their (frames, slots).

    With `ends`, the last frame and the first come third and fourth. They show what the hand held.
    """
    covered, taken = np.zeros(attention.shape[1]), list[int]()
    for _ in attention:
        gain = np.sqrt(covered + attention).sum(1)
        if ends and len(taken) >= 2:
            gain[[0, -1]] = 1e3, 2e3
        gain[taken] = -1
        taken.append(int(gain.argmax()))
        covered += attention[taken[-1]]
        yield taken[-1]
