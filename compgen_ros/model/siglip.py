"""SigLIP 2 (Tschannen et al. 2025), which puts pictures and texts into one space. It needs torch.

It is used in training only, and its weights are read from their file as they are needed.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from safetensors import safe_open
from sentencepiece import SentencePieceProcessor
from torch import Tensor
from torch.nn import functional

from compgen_ros.model.downloads import SIGLIP2, SIGLIP2_TOKENIZER, fetch

_LAYERS, _HEADS, _PATCH, _GRID, _TOKENS = 12, 12, 16, 14, 64


class Siglip:
    """Both encoders give unit vectors."""

    def __init__(self) -> None:
        weights, tokens = (fetch(f, 'label more actions') for f in (SIGLIP2, SIGLIP2_TOKENIZER))
        self._file, self._tokenizer = safe_open(weights, 'pt'), SentencePieceProcessor(str(tokens))
        self.scale = float(self._file.get_tensor('logit_scale').exp())
        """Turns a cosine into a logit."""

    def text(self, text: str) -> np.ndarray:
        """Of a text in lower case."""
        ids = [*self._tokenizer.encode(text, add_eos=True), *[0] * _TOKENS][:_TOKENS]
        table = self._file.get_slice('text_model.embeddings.token_embedding.weight')
        tokens = torch.stack([table[number] for number in ids])[None]
        tokens = self._encode(tokens + self._positions('text_model'), 'text_model')
        last = self._norm(tokens, 'text_model.final_layer_norm')[0, -1]
        return functional.normalize(self._linear(last, 'text_model.head'), dim=-1).numpy()

    def pictures(self, pictures: np.ndarray) -> np.ndarray:
        """Of uint8 (pictures, height, width, 3), whose sides are multiples of 16."""
        pixels = torch.tensor(pictures).permute(0, 3, 1, 2) / 127.5 - 1
        weight, bias = self._weights('vision_model.embeddings.patch_embedding')
        patches = functional.conv2d(pixels, weight, bias, _PATCH)
        places = self._positions('vision_model').T.reshape(1, -1, _GRID, _GRID)
        patches += functional.interpolate(places, patches.shape[2:], mode='bicubic')
        tokens = self._encode(patches.flatten(2).transpose(1, 2), 'vision_model')
        pooled = self._pool(self._norm(tokens, 'vision_model.post_layernorm'), 'vision_model.head')
        return functional.normalize(pooled, dim=-1).numpy()

    def _encode(self, tokens: Tensor, tower: str) -> Tensor:
        for layer in (f'{tower}.encoder.layers.{number}' for number in range(_LAYERS)):
            normed = self._norm(tokens, f'{layer}.layer_norm1')
            parts = [self._linear(normed, f'{layer}.self_attn.{part}_proj') for part in 'qkv']
            tokens = tokens + self._linear(_attend(parts), f'{layer}.self_attn.out_proj')
            tokens = tokens + self._mlp(self._norm(tokens, f'{layer}.layer_norm2'), layer)
        return tokens

    def _pool(self, tokens: Tensor, head: str) -> Tensor:
        get = self._file.get_tensor
        inputs = get(f'{head}.probe').expand(len(tokens), -1, -1), tokens, tokens
        weights = (get(f'{head}.attention.in_proj_{part}').chunk(3) for part in ('weight', 'bias'))
        attended = _attend(list(map(functional.linear, inputs, *weights)))[:, 0]
        pooled = self._linear(attended, f'{head}.attention.out_proj')
        return pooled + self._mlp(self._norm(pooled, f'{head}.layernorm'), head)

    def _mlp(self, tokens: Tensor, layer: str) -> Tensor:
        hidden = functional.gelu(self._linear(tokens, f'{layer}.mlp.fc1'), approximate='tanh')
        return self._linear(hidden, f'{layer}.mlp.fc2')

    def _linear(self, tokens: Tensor, name: str) -> Tensor:
        return functional.linear(tokens, *self._weights(name))

    def _norm(self, tokens: Tensor, name: str) -> Tensor:
        return functional.layer_norm(tokens, tokens.shape[-1:], *self._weights(name), eps=1e-6)

    def _positions(self, tower: str) -> Tensor:
        return self._file.get_tensor(f'{tower}.embeddings.position_embedding.weight')

    def _weights(self, name: str) -> tuple[Tensor, Tensor]:
        return self._file.get_tensor(f'{name}.weight'), self._file.get_tensor(f'{name}.bias')


def _attend(parts: Sequence[Tensor]) -> Tensor:
    query, key, value = (each.unflatten(-1, (_HEADS, -1)).transpose(1, 2) for each in parts)
    return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
