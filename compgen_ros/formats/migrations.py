"""Brings what earlier releases stored up to today's formats, in memory. No file is rewritten."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping
from typing import Any

import numpy as np

from compgen_ros.formats import fewshot, model_folder
from compgen_ros.formats.schema import check_version


def model_yaml(data: dict[str, Any]) -> dict[str, Any]:
    """The keys of model.yaml, without `format`."""
    if int(check_version(data, model_folder.VERSION).pop('format')) == 1:
        for mounting in 'flip', 'rotate':  # they were stored, but always as their defaults
            data['stream'].pop(mounting, None)
        if (least := data.pop('least_likeness', None)) is not None:
            data['view'] = {'least_similarity': least, 'red_minus_blue': None}
        if data['architecture'] == 'predecessor':
            data['network'] |= {'decoder': False, 'frozen_stages': 4}
    return data


def weights(architecture: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """The tensors of weights.safetensors. With format 1, `predecessor` had a network of its own."""
    if architecture != 'predecessor' or 'lstm.weight_ih_l0' not in stored:
        return dict(stored)
    renamed = {name.replace('lstm.', 'encoder.'): tensor for name, tensor in stored.items()}
    return {**renamed, 'blank': 0 * stored['lstm.weight_ih_l0'][None, :1]}


def fewshot_head(index: dict[str, Any], arrays: MutableMapping[str, np.ndarray]) -> None:
    """Change the index and the arrays of head.npz in place."""
    if check_version(index, fewshot.VERSION)['format'] == 1:
        model = index['value']
        model['embedder'] = model.pop('perception')
        model['head'] |= {'goals': {}, 'namings': {}}
        model['calibration']['errors'] = 0.0
        changes, limit = model['novelty']['patches'], model['novelty']['limit']
        for name in changes:
            arrays[name] = arrays[name][None]
            arrays[f'no {name}'] = arrays[name][:0]
        starts = [f'no {name}' for name in changes]
        model['novelty'] = {
            'changes': changes,
            'starts': starts,
            'limits': [limit] * 2,
            'whitened': False,
        }


def fewshot_examples(index: dict[str, Any], arrays: MutableMapping[str, np.ndarray]) -> None:
    """Change the index and the arrays of examples.npz in place. Format 1 held small pictures."""
    if check_version(index, fewshot.VERSION)['format'] == 1:
        for camera in (c for example in index['value'] for c in example['features']['cameras']):
            name = camera['colours'] = camera.pop('thumbnails')
            arrays[name] = fewshot.patch_colours(arrays[name])
            camera['early'] = f'no {name}'
            arrays[camera['early']] = arrays[camera['ends']][:0]
