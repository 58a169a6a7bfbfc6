"""The stream settings that suit some recordings, where no model has laid them down."""

from __future__ import annotations

from collections.abc import Sequence

from compgen_ros.core.settings import Camera, Detection, Inputs, Overrides, StreamSettings
from compgen_ros.sources.base import Source, each_usable


def settings_for(
    sources: Sequence[Source],
    overrides: Overrides,
    base: StreamSettings | None = None,
    width: int | None = None,
) -> StreamSettings:
    """Frames keep their shape, and stillness ends actions. `base` is the model to start from."""
    joints = overrides.joints
    if joints is None:
        joints = _joints(sources, base.inputs.joints if base else None)
    width = width or (base.inputs if base else Inputs).size[0]

    def size(source: Source, camera: int) -> tuple[int, int]:
        across, down = source.image_size(camera)
        turned = not camera and overrides.mounting.rotate % 180
        return width, max(8, round(width * across / down if turned else width * down / across))

    def inputs_of(source: Source) -> Inputs:
        names, chosen = source.cameras, source.selection.cameras
        if joints and not names:
            return Inputs(joints)
        first = size(source, 0)
        if base and not chosen:
            names = names[: len(base.inputs.cameras) or 1]
        if len(names) == 1 and not chosen and source.episode is None:
            return Inputs(joints, first)
        sizes = [first, *(size(source, camera) for camera in range(1, len(names)))]
        return Inputs(joints, first, cameras=tuple(map(Camera, names, sizes)))

    inputs = next(each_usable(sources, inputs_of))
    found = StreamSettings(inputs, Detection(inputs.stillness))
    return overrides.apply(found.with_detection(**base.detection.thresholds) if base else found)


def _joints(sources: Sequence[Source], before: tuple[str, ...] | None) -> tuple[str, ...]:
    if before == () or all(s.duration is not None and not s.has_joints for s in sources):
        return ()
    names = next(each_usable(sources, lambda source: source.joint_names()))
    return before if before and set(before) <= set(names) else names
