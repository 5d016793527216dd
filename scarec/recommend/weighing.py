"""Turns features into scores. Reads teach one set of weights and clicks another, which takes over as clicks come."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from scarec.boxed import Boxed
from scarec.kernel import kernel, wide
from scarec.models.fitted import FittedModel
from scarec.models.network import Floats, Network, scores_of
from scarec.recommend.exploration import DARING, chance_to_beat, draw
from scarec.recommend.features import ROWS
from scarec.signals import outcomes
from scarec.signals.arrays import Scores, Slots
from scarec.signals.counters import Counters
from scarec.signals.features import SITUATION
from scarec.signals.features.context import CONTEXT_NAMES
from scarec.signals.forecasts import PLACES, Words, word_of
from scarec.signals.outlook import Outlook

# The built-in weights are the powers of the lifts. A lift that is counted from the site's reads foresees reads at its
# face value, and one that rests on likeness, or repeats another, at a part of it.
FOR_READS = {
    "popularity": 1,
    "section": 1,
    "sequence": 1,
    "proof": 1,
    "own sections": 1,
    "nearby lift": 0.5,
    "context 1h": 0.5,
    "section in context": 0.5,
    "passed over last visit": -0.2,
    "text": 0.7,
    "text taste": 0.3,
} | {f"context {n} 12h": 0.3 for n in range(CONTEXT_NAMES)}  # an hour says little on a small site
# In a list every article is equally in view, so what the site promotes counts for little, and age on its own account.
FOR_CLICKS = {
    "appeal": 1,
    "standing": 0.25,
    "freshness": 0.5,
    "proof": 0.1,
    "same category": 0.5,
    "section": 0.25,
    "next 3h": 0.05,
    "section taste": 0.7,
    "text": 0.7,
    "text taste": 0.3,
}
USUAL_CHANCE = 0.005  # of a click, with every lift at 1. The counts of each place correct it.

FORECAST, MEAN, SPREAD, DRAWN, WORTH = range(5)  # the rows of a judgement, all logarithms
_APPEAL = ROWS["appeal"]


def as_weights(powers: dict[str, float]) -> Floats:
    weights = np.zeros(len(ROWS), np.float32)
    weights[[ROWS[name] for name in powers]] = np.log(2) * np.array(list(powers.values()))
    return weights


class Weighing(NamedTuple):
    reads: Network
    clicks: Floats  # by feature
    level: float  # the logarithm of the chance of a click where every feature is 0

    @classmethod
    def built_in(cls) -> Self:
        linear = Network.untrained(len(ROWS), len(SITUATION), np.random.default_rng(0), units=(0, 0))
        return cls(linear._replace(direct=as_weights(FOR_READS)), as_weights(FOR_CLICKS), float(np.log(USUAL_CHANCE)))

    @classmethod
    def of(cls, model: FittedModel) -> Self:
        return cls(Network.of(model), np.array(model.arrays["clicks"], np.float32), float(model.arrays["level"][0]))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.reads._asdict() | {"clicks": self.clicks, "level": np.array([self.level])}


@kernel
def boxed(weighing: Weighing) -> Boxed[Weighing]:
    return Boxed(weighing)


@kernel
def judge(
    weighing: Boxed[Weighing],
    counters: Boxed[Counters],
    boxed_outlook: Boxed[Outlook],
    slots: Slots,
    features: Floats,
    situation: Floats,
    luck: int,
) -> tuple[Scores, Scores]:
    """Each article's share of the scores, and the judgement that led to it."""
    judgement = np.zeros((5, len(slots)))
    if len(slots) == 0:
        return judgement[DRAWN], judgement
    (reads, clicks, level), earned, outlook = weighing.value, counters.value.outcomes, boxed_outlook.value
    by_clicks, trust = clicks @ features, outlook.trust
    by_reads = scores_of(reads, features, situation) if trust < 1 else by_clicks
    daring = DARING * trust / np.sqrt(len(slots))
    for i, slot in enumerate(slots):
        # Appeal is counted against the forecast, and so must not be part of it.
        judgement[FORECAST, i] = level + by_clicks[i] - clicks[_APPEAL] * features[_APPEAL, i]
        worth = outcomes.worth(earned, wide(slot), outlook.left, outlook.goal)
        if worth != 1:
            judgement[WORTH, i] = np.log(worth)
        mean = (1 - trust) * by_reads[i] + trust * by_clicks[i] + judgement[WORTH, i]
        judgement[MEAN, i] = judgement[DRAWN, i] = mean
        if luck and trust:
            judgement[SPREAD, i] = daring * outcomes.doubt(earned, wide(slot), outlook.left, outlook.goal)
            judgement[DRAWN, i] += draw(luck, wide(slot), judgement[SPREAD, i])
    scores = np.exp(judgement[DRAWN] - judgement[DRAWN].max())
    return scores / scores.sum(), judgement


@kernel
def account(facts: NDArray[Any], shown: Slots, judged: Slots, judgement: Scores) -> tuple[Words, Scores]:
    """A list's forecast and, if it was drawn, each article's chance to be in it.

    Given the other articles' draws, one is shown if its own beats the best that was left out. Dividing by the chance
    of that corrects for exploration, and needs no second draw. One that a rule or diversity has raised counts as sure.
    """
    columns = np.full(len(shown), -1)
    for place, slot in enumerate(shown):
        for column in range(len(judged)):
            if judged[column] == slot:
                columns[place] = column
    words = np.empty(min(len(shown), PLACES), np.uint32)
    for place in range(len(words)):
        forecast = judgement[FORECAST, columns[place]] if columns[place] >= 0 else np.nan
        words[place] = word_of(facts[shown[place]]["key"], forecast)
    if len(judged) == 0 or judgement[SPREAD, 0] == 0:
        return words, np.zeros(0)
    others = len(judged) - np.count_nonzero(columns >= 0)
    bar = np.sort(judgement[DRAWN])[others - 1] if others > 0 else -np.inf
    propensities = np.ones(len(shown))
    for place, column in enumerate(columns):
        if column >= 0 and judgement[DRAWN, column] > bar:
            propensities[place] = chance_to_beat(judgement[MEAN, column], judgement[SPREAD, column], bar)
    return words, propensities
