"""The ranker's network: candidates' features and the request's situation in, a score for each candidate out."""

from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from scarec.kernel import kernel
from scarec.models.fitted import FittedModel

Floats: TypeAlias = NDArray[np.float32]

UNITS = 32, 16  # twice as many gained less than 0.5% in hit rate


class Network(NamedTuple):
    """Two layers of rectifiers. The situation is the same for all candidates, so it enters as the first one's bias."""

    first: Floats  # [unit, feature]
    situation: Floats  # [unit, feature of the situation]
    first_bias: Floats
    second: Floats
    second_bias: Floats
    output: Floats
    direct: Floats  # straight from the features

    @classmethod
    def of(cls, model: FittedModel) -> Self:
        return cls(*(np.array(model.arrays[name], np.float32, order="C") for name in cls._fields))

    @classmethod
    def untrained(
        cls, features: int, situation: int, random: np.random.Generator, units: tuple[int, int] = UNITS
    ) -> Self:
        first, second = units
        shapes = (first, features), (first, situation), (first,), (second, first), (second,), (second,), (features,)
        gains = 1, 0.5, 0, 1, 0, 0.3, 0
        return cls(
            *(
                random.normal(0, gain / max(shape[-1], 1) ** 0.5, shape).astype(np.float32)
                for shape, gain in zip(shapes, gains, strict=True)
            )
        )


@kernel
def layers(
    net: Network, features: Floats, situations: Floats, lengths: NDArray[np.int64]
) -> tuple[Floats, Floats, Floats]:
    """Both layers' activations and the scores. `features` is [feature, candidate], for lists of these lengths."""
    first, zero = net.first @ features, np.float32(0)
    biases = situations @ net.situation.T + net.first_bias
    for unit in range(len(first)):
        start = 0
        for case, length in enumerate(lengths):
            activations, bias = first[unit, start : start + length], biases[case, unit]
            for i in range(length):
                activations[i] = max(activations[i] + bias, zero)
            start += length
    second = net.second @ first
    for unit in range(len(second)):
        for i in range(second.shape[1]):
            second[unit, i] = max(second[unit, i] + net.second_bias[unit], zero)
    return first, second, net.output @ second + net.direct @ features


@kernel
def scores_of(net: Network, features: Floats, situation: Floats) -> Floats:
    """Of one list."""
    if len(net.first) == 0:
        return net.direct @ features
    return layers(net, features, situation.reshape(1, -1), np.array([features.shape[1]]))[2]
