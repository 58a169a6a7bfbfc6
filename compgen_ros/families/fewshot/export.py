"""Writes DINOv2's published weights as an ONNX graph with 8-bit matrix products.

That takes a second, and no torch. Exporting timm's model and quantising it takes over twenty, for
a graph that is no faster.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from compgen_ros.core.errors import needs_extra
from compgen_ros.model.config import IMAGENET_MEAN, IMAGENET_STD

with needs_extra('train'):
    from onnx import TensorProto, helper, numpy_helper

_FUSED = 'com.microsoft'
_HEAD_CHANNELS = 64
_LARGEST_WEIGHT = 63  # With one bit more, sums overflow on processors without VNNI.


class _Graph:
    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f'value{len(self.nodes)}'
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def norm(self, tokens: str, name: str) -> str:
        scale, bias = self.weights[f'{name}.weight'], self.weights[f'{name}.bias']
        return self.add('LayerNormalization', tokens, scale, bias, epsilon=1e-6)

    def linear(self, tokens: str, name: str, gain: np.ndarray | float = 1.0) -> str:
        matrix, bias = self.weights[f'{name}.weight'].T * gain, self.weights[f'{name}.bias'] * gain
        step = np.abs(matrix).max(0) / _LARGEST_WEIGHT + 1e-12
        levels = np.round(matrix / step).astype(np.int8)
        return self.add('DynamicQuantizeMatMul', tokens, levels, step, '', bias, domain=_FUSED)

    def block(self, tokens: str, name: str, heads: int) -> str:
        gains = [self.weights[f'{name}.layer_scale{i}.lambda1'] for i in (1, 2)]
        normed = self.norm(tokens, f'{name}.norm1')
        parts = [
            self.linear(normed, f'{name}.attention.attention.{part}')
            for part in ('query', 'key', 'value')
        ]
        mixed = self.add('MultiHeadAttention', *parts, domain=_FUSED, num_heads=heads)
        mixed = self.linear(mixed, f'{name}.attention.output.dense', gains[0])
        tokens = self.add('Add', tokens, mixed)
        hidden = self.linear(self.norm(tokens, f'{name}.norm2'), f'{name}.mlp.fc1')
        hidden = self.add('Gelu', hidden, domain=_FUSED)
        return self.add('Add', tokens, self.linear(hidden, f'{name}.mlp.fc2', gains[1]))

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, f'constant{len(self.constants)}'))
        return str(self.constants[-1].name)


def export_encoder(weights: Mapping[str, np.ndarray]) -> bytes:
    """The graph takes `patches`, (rows, columns, 14 * 14 * 3) from 0 to 255, of any grid.

    `rows` and `columns` are matrices that interpolate the table of positions to that grid. It
    gives (1, 1 + patches, channels), where the first token belongs to no patch.
    """
    graph = _Graph(weights)
    table = weights['embeddings.position_embeddings'][0]
    side, channels = round((len(table) - 1) ** 0.5), table.shape[1]
    kernel = weights['embeddings.patch_embeddings.projection.weight'].transpose(2, 3, 1, 0)
    kernel = kernel / np.array(IMAGENET_STD, np.float32)[:, None]
    bias = weights['embeddings.patch_embeddings.projection.bias']
    bias = bias - np.array(IMAGENET_MEAN, np.float32) @ kernel.sum((0, 1))
    places = graph.add('MatMul', 'rows', (table[1:] + bias).reshape(side, -1))
    places = graph.add('Reshape', places, np.array([-1, side, channels], np.int64))
    tokens = graph.add('MatMul', 'patches', kernel.reshape(-1, channels) / 255)
    tokens = graph.add('Add', tokens, graph.add('MatMul', 'columns', places))
    tokens = graph.add('Reshape', tokens, np.array([1, -1, channels], np.int64))
    tokens = graph.add('Concat', weights['embeddings.cls_token'] + table[0], tokens, axis=1)
    for layer in range(sum(name.endswith('norm1.bias') for name in weights)):
        tokens = graph.block(tokens, f'encoder.layer.{layer}', channels // _HEAD_CHANNELS)
    shapes: dict[str, list[str | int]] = {
        'patches': ['down', 'across', kernel.size // channels],
        'rows': ['down', side],
        'columns': ['across', side],
        graph.norm(tokens, 'layernorm'): [1, 'tokens', channels],
    }
    ports = [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()]
    whole = helper.make_graph(graph.nodes, 'encoder', ports[:3], ports[3:], graph.constants)
    versions = [helper.make_opsetid('', 17), helper.make_opsetid(_FUSED, 1)]
    return bytes(helper.make_model(whole, opset_imports=versions, ir_version=8).SerializeToString())
