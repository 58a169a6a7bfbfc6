"""The former names of `Vocabulary`, until their last callers have moved."""

# mypy: ignore-errors
from compgen_ros.language.vocabulary import APPEARANCE, MOTION, Slot, Vocabulary  # noqa: F401


class SlotVocabulary(Vocabulary):
    def __init__(self, slots):
        super().__init__(**vars(Vocabulary.from_slots(slots)))

    parse = Vocabulary.indices


class _WithoutSlots(type):
    def __instancecheck__(cls, instance):
        return not instance.slots


class FormVocabulary(Vocabulary, metaclass=_WithoutSlots):
    pass


def as_slots(vocabulary):
    return vocabulary.sizes and SlotVocabulary(vocabulary.slots)


def as_forms(vocabulary):
    return Vocabulary(vocabulary.forms, vocabulary.categories)
