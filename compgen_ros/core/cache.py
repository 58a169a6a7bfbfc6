"""Where results are kept that can be worked out again."""

from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    """A folder in the user's cache, such as ~/.cache/compgen_ros/features. It may not exist yet."""
    return platformdirs.user_cache_path('compgen_ros') / name
