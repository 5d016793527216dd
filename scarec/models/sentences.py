"""The forward pass of a BERT encoder, which spares a sentence-embedding model gigabytes of PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[np.float32]


class Architecture(Struct, frozen=True):
    """The part of a model's config.json that matters here."""

    model_type: Literal["bert"]
    hidden_act: Literal["gelu"]
    num_hidden_layers: int
    num_attention_heads: int
    layer_norm_eps: float
    position_embedding_type: Literal["absolute"] = "absolute"


@dataclass(frozen=True)
class Encoder:
    architecture: Architecture
    weights: Mapping[str, Matrix]

    def encode(self, tokens: list[int]) -> Matrix:
        """One vector for each token of a text."""
        states = (
            self.weights["embeddings.word_embeddings.weight"][tokens].astype(np.float32)
            + self.weights["embeddings.position_embeddings.weight"][: len(tokens)]
            + self.weights["embeddings.token_type_embeddings.weight"][0]
        )
        states = self._normalise("embeddings", states)
        for number in range(self.architecture.num_hidden_layers):
            layer = f"encoder.layer.{number}"
            states = self._add(f"{layer}.attention.output", states, self._attend(f"{layer}.attention.self", states))
            states = self._add(f"{layer}.output", states, _gelu(self._linear(f"{layer}.intermediate.dense", states)))
        return states

    def _attend(self, name: str, states: Matrix) -> Matrix:
        by_head = len(states), self.architecture.num_attention_heads, -1
        query, key, value = (
            self._linear(f"{name}.{part}", states).reshape(by_head).swapaxes(0, 1) for part in ("query", "key", "value")
        )
        logits = query * query.shape[2] ** -0.5 @ key.swapaxes(1, 2)
        attention = np.exp(logits - logits.max(axis=2, keepdims=True))
        mixed: Matrix = attention @ value / attention.sum(axis=2, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(states.shape)

    def _add(self, name: str, states: Matrix, update: Matrix) -> Matrix:
        return self._normalise(name, states + self._linear(f"{name}.dense", update))

    def _linear(self, name: str, states: Matrix) -> Matrix:
        return states @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def _normalise(self, name: str, states: Matrix) -> Matrix:
        spread = np.sqrt(states.var(axis=1, keepdims=True) + self.architecture.layer_norm_eps)
        standard: Matrix = (states - states.mean(axis=1, keepdims=True)) / spread
        return standard * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]


def _gelu(x: Matrix) -> Matrix:
    # The tanh form vectorises, and erf does not. They differ by less than an embedding loses when it is stored.
    gate: Matrix = 1 + np.tanh(x * (0.7978846 + 0.0356774 * x * x))
    return 0.5 * x * gate
