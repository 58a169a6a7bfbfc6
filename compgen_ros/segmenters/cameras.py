from compgen_ros.sources.repair.cameras import ImageBuffer as PictureQueue  # noqa: F401
