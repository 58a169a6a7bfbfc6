"""The `network` section of a `focus` model.yaml."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FocusSettings:
    """The sizes of the network and of its input."""

    crop: int = 48
    """Side in pixels of the square around the hand that ResNet18 sees."""
    enlarged: int = 64
    """The side to which that is scaled first, since ResNet18's strides are coarse for it."""
    hidden: int = 64
    frames: int = 6
    """How many frames of an action ResNet18 sees at most, the most telling first; 0 for all."""
    sure_from: float = 1.0
    """The confidence from which it looks at no more of them. Training decides that."""
    partials: bool = False
    """Whether it was also trained on actions cut short, and on their first and last frames."""
    failures: bool = False
    """Whether it tells a failed attempt from an idle motion."""
    outcome_lstm: bool = False
    """Whether the order of the frames counts for the outcome. Training decides that."""
