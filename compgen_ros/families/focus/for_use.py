"""What follows the main loop: the encoder is made fast, and the answers are calibrated."""

from __future__ import annotations

import dataclasses
import functools
import logging
from collections.abc import Callable

import numpy as np
import onnxruntime
import torch

from compgen_ros.families.focus import encoded
from compgen_ros.families.focus.batches import CropDataset, as_recorded
from compgen_ros.families.focus.encoded import Encoded, Encoder
from compgen_ros.families.focus.network import FocusNetwork
from compgen_ros.families.focus.outcome_fit import fit_outcomes
from compgen_ros.model.logits import confidence, frame_counts, probabilities
from compgen_ros.model.quantise import quantised_encoder
from compgen_ros.training.validation import Validation

_log = logging.getLogger(__name__)
_MOST_FRAMES = 16
_CALIBRATION_CLIPS = 20
_SURE_FROM = (0.9, 0.95, 0.98, 0.99, 0.995)
_MOST_LOST = 0.002  # the fraction of the validation clips that a saving of time may cost


def fit_for_use(
    network: FocusNetwork, training: CropDataset, validation: CropDataset, quantise: bool
) -> tuple[Validation, bytes | None]:
    """Return its validation as it is in the end, and its encoder in integers if that will do."""
    network.cpu().eval().requires_grad_(False)
    network.settings = dataclasses.replace(network.settings, frames=_MOST_FRAMES)

    def checks_by(encoder: Encoder) -> tuple[list[Encoded], float]:
        clips = encoded.encode(network, encoder, (validation[i] for i in range(len(validation))))
        return clips, encoded.validate(network, clips, _MOST_FRAMES).balanced().sentence_accuracy

    encoder: Encoder = lambda crops: network.encode(torch.from_numpy(crops)).numpy()  # noqa: E731
    (checks, accuracy), graph = checks_by(encoder), None
    if quantise:
        typical = (training[i] for i in torch.randperm(len(training))[:_CALIBRATION_CLIPS].tolist())
        crops = [as_recorded(sample, np.arange(len(sample.motion))) for sample in typical]
        small = quantised_encoder(network, np.concatenate(crops))
        rounded, kept = checks_by(fast := _run(small))
        _log.info('Validation: %.1f%% in integers, %.1f%% in floats.', 100 * kept, 100 * accuracy)
        if kept >= accuracy - _MOST_LOST:
            encoder, checks, graph = fast, rounded, small
    if network.settings.failures:
        fit_outcomes(network, encoder, training, checks)
    return calibrate(network, functools.partial(encoded.validate, network, checks)), graph


def _run(graph: bytes) -> Encoder:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, ['CPUExecutionProvider'])
    return lambda crops: np.vstack([session.run(None, {'input': each[None]})[0] for each in crops])


def calibrate(network: FocusNetwork, validate: Callable[[int], Validation]) -> Validation:
    """Balance its `nothing`, and find the confidence from which more frames mend nothing."""
    *fewer, most = frame_counts(network.settings.frames)
    balanced = validate(most).balanced()
    network.words.bias.data[sum(network.vocabulary.sizes)] += balanced.offset
    tries, temperature = [validate(frames).logits for frames in fewer], balanced.temperature()
    for sure_from in *_SURE_FROM, 1.0:
        logits = balanced.logits
        for early in reversed(tries):
            sure = confidence(probabilities(network.vocabulary, early / temperature)) > sure_from
            logits = np.where(sure[:, None], early, logits)
        result = dataclasses.replace(balanced, logits=logits)
        if result.sentence_accuracy >= balanced.sentence_accuracy - _MOST_LOST:
            break
    network.settings = dataclasses.replace(network.settings, sure_from=sure_from)
    return result
