"""Builds networks, and moves them to and from a model folder.

The weights are stored once, as safetensors. The ONNX graphs beside them hold no weights of their
own: they point into that file, so both runtimes read the same numbers.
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

from compgen_ros.errors import CompgenError
from compgen_ros.model.config import WEIGHTS_FILE, FocusSettings, ModelConfig
from compgen_ros.model.focus import FocusNetwork
from compgen_ros.model.paper import PaperNetwork
from compgen_ros.stream.picture import THUMBNAIL_SCALE

Network = FocusNetwork | PaperNetwork
_OVER_FRAMES = ('rank', 'decode')


def build_network(config: ModelConfig) -> Network:
    if isinstance(config.network, FocusSettings):
        return FocusNetwork(config, config.network)
    return PaperNetwork(config, config.network)


def load_network(folder: Path, config: ModelConfig) -> Network:
    network = build_network(config)
    try:
        network.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS_FILE))
    except (OSError, RuntimeError, safetensors.SafetensorError) as error:
        raise CompgenError(f'Cannot load {folder / WEIGHTS_FILE}: {error}') from error
    return network.eval()


class Graph(nn.Module):
    """One step of captioning an action: `gaze`, `rank`, `encode` or `decode`."""

    def __init__(self, network: Network, name: str) -> None:
        super().__init__()
        self.network = network
        self.name = name

    def forward(self, *inputs: Tensor) -> Tensor:
        if self.name in _OVER_FRAMES:  # one action needs no padding, so every frame is valid
            inputs = *inputs, torch.ones_like(inputs[0][..., 0])
        return getattr(self.network, self.name)(*inputs)


def save_model(folder: Path, config: ModelConfig, network: Network) -> None:
    """Write weights and graphs, and last model.yaml, which marks the folder as complete."""
    folder.mkdir(parents=True, exist_ok=True)
    network = network.cpu().eval()
    weights = {
        name: (
            value.half() if name.startswith('resnet.') and value.ndim > 1 else value
        ).contiguous()
        for name, value in network.state_dict().items()
    }
    (folder / WEIGHTS_FILE).write_bytes(safetensors.torch.save(weights))
    for name, inputs in _example_inputs(config, network).items():
        graph = _export(Graph(network, name).eval(), inputs)
        _point_at_weights(graph, folder / WEIGHTS_FILE)
        (folder / f'{name}.onnx').write_bytes(graph.SerializeToString())
    config.save(folder)


def _example_inputs(config: ModelConfig, network: Network) -> dict[str, Mapping[str, Tensor]]:
    width, height = config.stream.size
    state = 2 * len(config.stream.joints)
    examples: dict[str, Mapping[str, Tensor]] = {}
    shape = (1, height, width, 3)
    if isinstance(config.network, FocusSettings):
        small = (1, height // THUMBNAIL_SCALE, width // THUMBNAIL_SCALE, 3)
        cue = torch.zeros(1, state) if state else torch.zeros(small, dtype=torch.uint8)
        examples['gaze'] = {'input': cue}
        shape, state = (1, config.network.crop, config.network.crop, 4), state + 2
        examples['rank'] = {'motion': torch.zeros(1, 3, state)}
    image = torch.zeros(shape, dtype=torch.uint8)
    with torch.no_grad():
        features = network.encode(image)[None].repeat(1, 3, 1)
    examples['encode'] = {'input': image}
    motion, seen = torch.zeros(1, 3, state), torch.ones(1, 3)
    examples['decode'] = {'input': features, 'motion': motion, 'seen': seen}
    return examples


def _export(graph: Graph, inputs: Mapping[str, Tensor]) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')  # about tracing, and batches that we never use
        torch.onnx.export(
            graph,
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes={name: {1: 'frames'} for name in inputs if graph.name in _OVER_FRAMES},
            opset_version=17,
            do_constant_folding=False,  # folding would rename and merge the weights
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
