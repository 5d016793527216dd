"""The `similarity` model: articles that share readers, and the readers themselves."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated

import numpy as np
from msgspec import Meta, structs

from scarec.models.fitted import FittedModel
from scarec.models.ratings import LowRatings
from scarec.models.similarity.measures import Measure, Name
from scarec.models.similarity.model import NAME, to_arrays
from scarec.models.similarity.neighbours import all_neighbours
from scarec.models.similarity.rows import SparseRows
from scarec.models.similarity.shared_reads import SharedReads
from scarec.settings import Positive
from scarec.training.similarity.atlas import MapSettings
from scarec.training.similarity.reads import Reads, load_reads
from scarec.training.trainer import Every, TooLittleData, Trainer, Window
from scarec.training.training_set import TrainingSet

Alpha = Annotated[float, Meta(gt=0, le=1)]
Beta = Annotated[float, Meta(gt=0, le=10)]


@dataclass(frozen=True)
class Similarity(Trainer, LowRatings):
    tables = ("impressions", "articles")

    every: Every = timedelta(hours=1)
    window: Window = timedelta(days=14)

    measure: Annotated[Name | None, "Unset, the measure is pearson with ratings, and else significance."] = None
    alpha: Annotated[Alpha, "The level of significance between articles."] = Measure.alpha
    reader_alpha: Annotated[Alpha, "The level between readers, whose few reads cannot reach a stricter one."] = 0.05
    beta1: Annotated[Beta, "The distance between the most similar articles."] = Measure.beta1
    beta2: Annotated[Beta, "How fast distance falls as significance rises."] = Measure.beta2
    min_shared: Annotated[
        Positive | None,
        "Unset, a pair must share 2 readers or 1 article; 5 with ratings.",
    ] = None
    shrinkage: Annotated[int, Meta(ge=0), "A correlation of n ratings is multiplied by n / (n + this)."] = 100
    min_reads: Annotated[Positive, "Readers with fewer reads are dropped."] = 2
    min_readers: Annotated[Positive, "Articles with fewer readers are dropped."] = 5
    neighbours: Annotated[Positive, "How many neighbours are kept for each article."] = 100
    max_articles: Annotated[Positive, "Only so many of the most read articles are fitted."] = 50_000
    max_readers: Annotated[Positive, "So many lately active readers can be someone's neighbour."] = 50_000

    def fit(self, data: TrainingSet) -> FittedModel:
        data.progress(0.0, "counting reads")
        reads = self.load(data)
        data.progress(0.4, "comparing articles")
        shared = self.compare(reads.rows, len(reads.articles), reads.rated)
        if not len(shared.near.columns):
            raise TooLittleData(
                f"No two articles are similar yet: {len(reads.articles)} have {self.min_readers} readers or more, "
                f"among the {reads.rows.height} readers of {self.min_reads} articles or more"
            )
        data.progress(0.6, "drawing maps")
        maps = data.settings.of(MapSettings, "map")
        labels = maps.labels(reads.articles, np.bincount(reads.rows.columns).tolist(), data.articles(read=True))
        atlas = maps.atlas(shared, labels)
        metrics = {
            "articles": len(reads.articles),
            "readers": reads.rows.height,
            "articles_with_neighbours": int(np.count_nonzero(shared.near.sizes())),
            **{
                f"map_{name}": figure
                for name, figure in structs.asdict(atlas.site.quality).items()
                if figure is not None
            },
        }
        return data.fitted(NAME, to_arrays(shared, reads.articles, reads.readers, atlas), metrics)

    def load(self, data: TrainingSet) -> Reads:
        return load_reads(
            data,
            min_reads=self.min_reads,
            min_readers=self.min_readers,
            max_articles=self.max_articles,
            named_readers=self.max_readers,
        )

    def compare(self, reads: SparseRows, articles: int, rated: bool) -> SharedReads:
        name = self.measure or ("pearson" if rated else "significance")
        measure = Measure(
            name, self.alpha, self.beta1, self.beta2, self.min_shared or (5 if rated else 2), self.shrinkage
        )
        reader_measure = replace(measure, alpha=self.reader_alpha, min_shared=self.min_shared or (5 if rated else 1))
        if not rated:
            reads = reads.where(~(reads.values <= self.low_rating))
            reads = reads._replace(values=np.ones_like(reads.values))
        near = all_neighbours(reads.transposed(articles), measure.test(reads.height, rated), self.neighbours)
        lately_active = reads.take(np.arange(min(self.max_readers, reads.height)))
        return SharedReads(measure, near, lately_active, rated, reader_measure)
