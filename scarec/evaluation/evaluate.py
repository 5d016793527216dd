"""From a staged log to a report."""

from collections.abc import Sequence
from dataclasses import replace

from scarec.evaluation.contenders import Contender
from scarec.evaluation.ratings import compare_ratings
from scarec.evaluation.report import Evaluation, summarise
from scarec.evaluation.trial import Plan, run_trial
from scarec.signals.text.analysis import Analyser
from scarec.storage.embedder import load_embedder
from scarec.training.trainer import TooLittleData
from scarec.training.training_set import Progress, TrainingSet


def evaluate(data: TrainingSet, contenders: Sequence[Contender], plan: Plan, progress: Progress) -> Evaluation:
    """Raises TooLittleData if the period has no impressions."""
    with data.sql() as db:
        [(impressions, ratings)] = db.sql("SELECT count(*), count(rating) FROM impressions").fetchall()
    if not impressions:
        raise TooLittleData("There are no impressions in this period. Check --publisher and --data-dir")
    if plan.retrain != 0:  # a twin that keeps its first models shows what retraining is worth
        contenders = [*contenders, *(replace(c, retrained=False) for c in contenders if c.trainers())]
    report = summarise(
        run_trial(data, contenders, plan, Analyser(load_embedder(data.settings.embedding)), progress), plan
    )
    if ratings:
        progress(1, "comparing ratings")
        try:
            report.ratings = compare_ratings(data)
        except TooLittleData as error:
            report.notes.append(f"Ratings were not compared. {error}.")
    return report
