"""The stretch of a log that `rival.py` sends, moved in time so that it ends now."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import dropwhile, takewhile

import click
from msgspec import structs

from scarec.importers.log import FileLog
from scarec.records import Article, Impression
from scarec.times import MINUTE, wall_clock

VISIT_GAP = 30 * MINUTE


def _time(read: Impression) -> int:
    return read.at or 0


class Traffic:
    """Reads with a reader, in time order. Gorse has no other kind, and no clock but the wall's."""

    def __init__(self, log: FileLog, skip: int, length: int) -> None:
        if not log.publishers or not (span := log.span(publisher := log.publishers[0])):
            raise click.ClickException("the log has no impressions")
        start, end = span[0] + skip, span[0] + skip + length
        if end > span[1]:
            raise click.ClickException("the log is shorter than the stretch that is asked for")
        shift = wall_clock() - end
        reads = takewhile(lambda r: _time(r) < end, dropwhile(lambda r: _time(r) < start, log.reads(publisher)))
        self.start = start + shift
        self.reads = [structs.replace(read, at=_time(read) + shift) for read in reads if read.user]
        self._by_reader: defaultdict[str | None, list[int]] = defaultdict(list)
        for index, read in enumerate(self.reads):
            self._by_reader[read.user].append(index)

        catalogue: dict[str, Article] = {}
        for change in log.articles(publisher):
            catalogue[change.update.id] = change.applied_to(catalogue.get(change.update.id))
        self.articles = {
            id: structs.replace(article, published_at=(article.published_at or article.first_seen) + shift)
            for id, article in catalogue.items()
        }

    def index_at(self, elapsed: int) -> int:
        return bisect_left(self.reads, self.start + elapsed, key=_time)

    def latest_reads(self, count: int) -> list[Impression]:
        """One for each of the readers who were here last, the latest first."""
        last_reads = sorted((indices[-1] for indices in self._by_reader.values()), reverse=True)
        return [self.reads[index] for index in last_reads[:count]]

    def cases(self, first: int) -> Iterator[tuple[int, str]]:
        """Each read from `first` on after which the reader soon opened another article, with that article."""
        for index in range(first, len(self.reads)):
            read = self.reads[index]
            following = next((self.reads[i] for i in self._by_reader[read.user] if i > index), None)
            if following and following.article != read.article and _time(following) - _time(read) <= VISIT_GAP:
                yield index, following.article
