"""An image encoder in eight-bit integers, which runs about three times as fast."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
from onnxruntime import quantization

from compgen_ros.model.export import export_graph
from compgen_ros.model.network import SlotNetwork


class _Images(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, images: np.ndarray) -> None:
        self._inputs = ({'input': image[None]} for image in images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def quantised_encoder(network: SlotNetwork, images: np.ndarray) -> bytes:
    """The contents of encode.onnx, with each layer's range taken from some typical images."""
    with tempfile.TemporaryDirectory() as folder:
        plain, fused, small = (Path(folder, f'{name}.onnx') for name in ('plain', 'fused', 'small'))
        plain.write_bytes(export_graph(network, 'encode').SerializeToString())
        quantization.quant_pre_process(plain, fused, skip_symbolic_shape=True)
        quantization.quantize_static(
            fused,
            small,
            _Images(images),
            op_types_to_quantize=['Conv', 'Add', 'Relu', 'MaxPool'],
            per_channel=True,
            reduce_range=True,  # or sums overflow on processors without VNNI
            activation_type=quantization.QuantType.QUInt8,
        )
        return small.read_bytes()
