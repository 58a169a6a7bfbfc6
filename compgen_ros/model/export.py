"""Writes a network to a model folder.

The weights are stored once, as safetensors. The ONNX graphs beside them hold no weights of their
own: they point into that file, so both runtimes read the same numbers. Only an encoder that has
been quantised holds its own.
"""

from __future__ import annotations

import io
import json
import warnings
from collections.abc import Mapping
from pathlib import Path

import onnx
import safetensors.torch
import torch
from torch import Tensor, nn

from compgen_ros.formats.model_folder import WEIGHTS_FILE
from compgen_ros.model.config import ModelConfig
from compgen_ros.model.folder import writing
from compgen_ros.model.network import SlotNetwork

_HARMLESS = (
    'You are using the legacy TorchScript-based',
    'The feature will be removed',  # from inside that exporter
    'Converting a tensor to a Python boolean',  # checks of sizes that are the same in every call
    'Exporting a model to ONNX with a batch_size other than 1',  # it is always 1
    'Exporting aten::index operator with indices of type Byte',  # the mask has one dimension
)


class _Graph(nn.Module):
    def __init__(self, network: SlotNetwork, name: str) -> None:
        super().__init__()
        self.network = network
        self.name = name

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.network.run(self.name, *inputs)


def save_model(
    folder: Path,
    config: ModelConfig,
    network: SlotNetwork,
    summary: str = '',
    record: Mapping[str, object] | None = None,
    encoder: bytes | None = None,
) -> None:
    """Write a model folder. `summary` is for its README, and `record` for its training.json."""
    network = network.cpu().eval()
    weights = {
        name: (
            value.half() if name.startswith('resnet.') and value.ndim > 1 else value
        ).contiguous()
        for name, value in network.state_dict().items()
    }
    with writing(folder, config, summary, record) as staging:
        (staging / WEIGHTS_FILE).write_bytes(safetensors.torch.save(weights))
        for name in network.example_inputs():
            graph = export_graph(network, name)
            _point_at_weights(graph, staging / WEIGHTS_FILE)
            (staging / f'{name}.onnx').write_bytes(graph.SerializeToString())
        if encoder:
            (staging / 'encode.onnx').write_bytes(encoder)


def export_graph(network: SlotNetwork, name: str) -> onnx.ModelProto:
    """One of a network's methods, with its weights."""
    graph, inputs = _Graph(network, name).eval(), network.example_inputs()[name]
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        for harmless in _HARMLESS:
            warnings.filterwarnings('ignore', harmless)
        torch.onnx.export(
            graph,
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes={key: {1: 'frames'} for key in inputs if name in network.over_frames},
            opset_version=17,
            do_constant_folding=False,  # folding would rename and merge the weights
            # The newer exporter takes 37 s for a model, and this one 1 s. Under torch 2.5
            # it also fails on the encoder, and fixes the LSTMs to the example's number of frames.
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _point_at_weights(model: onnx.ModelProto, weights: Path) -> None:
    with weights.open('rb') as file:
        size = int.from_bytes(file.read(8), 'little')
        header = json.loads(file.read(size))
    for tensor in model.graph.initializer:
        entry = header[tensor.name.removeprefix('network.')]
        start, end = entry['data_offsets']
        onnx.external_data_helper.set_external_data(
            tensor, weights.name, 8 + size + start, end - start
        )
        tensor.ClearField('raw_data')
        if entry['dtype'] == 'F16':
            name, tensor.name = tensor.name, f'{tensor.name}.half'
            tensor.data_type = onnx.TensorProto.FLOAT16
            cast = onnx.helper.make_node('Cast', [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    for node in model.graph.node:
        node.ClearField('doc_string')
