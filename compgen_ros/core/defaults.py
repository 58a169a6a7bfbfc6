"""Choices and defaults that the launch files share with code that needs our libraries.

`ros2 launch` runs under the system's Python, so this module imports nothing.
"""

RUNTIMES = ('onnx', 'torch', 'cuda')
RESTED, FLUENT = PACES = ('rested', 'fluent')
JPEG_QUALITY = 92
WITHHOLD_BELOW = 0.5
"""The probability below which an outcome is unknown."""
