"""The descriptors and cues that stored models of release 0.2 weigh, and no new model does.

Dropping their weights would change up to a third of such a model's sentences.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from compgen_ros.families.fewshot.detectors import Detections, Detector, edges_and_aim, is_seen
from compgen_ros.families.fewshot.embedding import Embedder
from compgen_ros.families.fewshot.features import CameraFeatures
from compgen_ros.families.fewshot.linear import flattened, unit
from compgen_ros.families.fewshot.model import FewshotModel
from compgen_ros.families.fewshot.scenes import PatchSpace, Scene, blur, pooled, positions, shrink


def with_retired_cues(model: FewshotModel) -> FewshotModel:
    """Let a model that has their weights compute them too."""
    if 'camera 0: means' not in model.descriptors:
        return model
    embedder = Embedder(tuple(_PatchSpace(**vars(space)) for space in model.embedder.spaces))
    categories = {
        name: replace(category, detectors=tuple(_Detector(**vars(d)) for d in category.detectors))
        for name, category in model.head.categories.items()
    }
    return replace(model, embedder=embedder, head=replace(model.head, categories=categories))


class _PatchSpace(PatchSpace):
    def scene(self, view: CameraFeatures) -> Scene:
        scene = super().scene(view)
        changes, moved, smooth = scene.changes, scene.moved**4, blur(scene.grid)
        frames = [self.features.project(unit(each)) for each in (view.ends, view.middle)]
        ends, middle = map(self.coarse, frames)
        cells = np.array([shrink(frame, 4, 4) for frame in (ends[0], *middle, ends[1])])
        flat = ends.reshape(2, -1, ends.shape[-1])
        described = {
            'difference': cells[-1] - cells[0],
            'course': cells[1:-1] - cells[1:-1].mean(0),
            'middle': cells[1:-1].mean(0),
            'means': cells.mean((1, 2)),
            'changed by': pooled((changes[..., 1] * changes[..., 2]) ** 2, flat[::-1] - flat)[0],
            'moved sum': unit(np.tensordot(moved, scene.appearance)),
            'beside moved': pooled(moved @ smooth, flat[::-1]),
            'amount': np.log(np.sort(changes[0, :, 1:3], 0)[::-1][[0, 2, 6, 14, 30]] + 0.02),
        }
        first, last = unit(frames[0].reshape(2, flat.shape[1], -1)[..., :96])
        unlike = np.maximum(1 - first @ last.T, 0)
        novelty, covered = np.array([unlike.min(1), unlike.min(0)]), scene.arm[::-1]
        more = [novelty, novelty[::-1], scene.moved, covered, changes[..., 0] * (1 - covered)]
        changes = np.dstack([changes, *more, scene.arm @ smooth, covered @ smooth])
        return replace(scene, changes=changes, descriptors=scene.descriptors | flattened(described))


class _Detector(Detector):
    def detect(self, scene: Scene) -> Detections:
        found = super().detect(scene)
        maps, cues, relations = found.maps, found.cues, found.relations
        presence, drop, seen = cues['presence'], cues['drop'], is_seen(cues['presence'])
        own = np.vstack([presence, seen, drop, drop * seen])
        cue_rows = [
            *(cues['moved at all'], presence.max(0), cues['moved'], own),
            *(maps @ scene.changes).transpose(0, 2, 1) * seen[:, None],
            cues['travel'],
            np.sqrt(maps[0] * maps[1]).sum(-1) * seen.max(0),
            np.expm1(2 * cues['area gone']) / (found.extents.sum(-1) + 1),
            cues['area gone'],
        ]
        edges, aim = edges_and_aim(scene, maps, found.extents, presence)
        relation_rows = [
            *(
                relations['centres'],
                edges,
                relations['centres before'],
                relations['gap'],
                aim[None],
            ),
            2 * (np.exp(2 * relations['centres']) - 0.02) * seen[:, None],
            np.broadcast_to(own[:, None], (len(own), *aim.shape)),
        ]
        relations = {'closeness': relations['closeness'], 'others': np.vstack(relation_rows)}
        return replace(found, cues={'all': np.vstack(cue_rows)}, relations=relations)

    def describe(
        self, scene: Scene, detected: Detections, probabilities: np.ndarray
    ) -> dict[str, np.ndarray]:
        weights, places = detected.weights(scene, probabilities), positions(scene.grid)[None]
        centres, looks = pooled(weights, places), pooled(weights, scene.appearance)
        spread = np.log(pooled(weights, (places - centres[:, None]) ** 2) + 0.3)
        things = (scene.appearance @ self.thing).clip(0, 1)
        change = (things[1] - things[0]) * scene.changes[..., 0].max(0)
        came = (change @ blur(scene.grid) @ blur(scene.grid)).reshape(scene.grid)[::2, ::2]
        before, after = pooled(np.maximum([-change, change], 0) ** 2, places)
        described = {
            'places': centres,
            'came and went': unit(came.ravel()),
            'change shift': (after - before) / np.sqrt(np.linalg.norm(after - before) + 1),
            'shape': spread[:, 0] - spread[:, 1],
            'looks': looks,
            'turned': looks[1] - looks[0],
            'nearest': probabilities @ detected.nearest[:, :8],
            'cues': probabilities @ detected.cue_table,
        }
        return super().describe(scene, detected, probabilities) | flattened(described)
