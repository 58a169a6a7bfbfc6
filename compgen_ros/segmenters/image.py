"""An action lasts while the picture changes."""

from compgen_ros.core.notices import Notices
from compgen_ros.core.settings import StreamSettings
from compgen_ros.segmenters.stillness import StillnessSegmenter


class ImageSegmenter(StillnessSegmenter):
    """Judges stillness by the picture, even where there are joints."""

    def __init__(self, settings: StreamSettings, notices: Notices) -> None:
        super().__init__(settings, notices)
        self.needs_images = True
