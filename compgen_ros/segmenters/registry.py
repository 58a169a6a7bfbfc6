"""The table of segmenters, by the names that `completion` takes."""

from collections.abc import Callable

from compgen_ros.core.notices import Notices
from compgen_ros.core.settings import StreamSettings
from compgen_ros.segmenters.base import Segmenter
from compgen_ros.segmenters.learned import LearnedSegmenter
from compgen_ros.segmenters.signal import GoalSegmenter, SignalSegmenter
from compgen_ros.segmenters.stillness import StillnessSegmenter

SEGMENTERS: dict[str, Callable[[StreamSettings, Notices], Segmenter]] = {
    'motion': StillnessSegmenter,
    'topic': SignalSegmenter,
    'image': StillnessSegmenter,
    'learned': LearnedSegmenter,
    'action': GoalSegmenter,
}
