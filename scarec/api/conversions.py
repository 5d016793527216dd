"""Which article a conversion is owed to, when it happens on a page that is no article."""

from collections.abc import Sequence

from scarec.records import CONVERSION_WINDOW, Engagement
from scarec.signals.history import unpack_history
from scarec.storage.catalogue import Catalogue
from scarec.storage.readers.histories import Histories
from scarec.storage.store import Store

_BATCH = 200  # histories in one round trip
_DEPTH = 10  # reads to go back, as a portal may report pages that are no articles


def last_reads(store: Store, publisher: str, readers: Sequence[tuple[str, int | None]]) -> list[str | None]:
    """For each reader and time, the last known article that they read in the window before. None stands for now."""
    now, found = store.now(publisher), list[str | None]()
    for start in range(0, len(readers), _BATCH):
        batch = readers[start : start + _BATCH]
        histories = Histories(store, publisher).reads_of([user for user, _ in batch])
        latest = [_latest(packed, at or now) for packed, (_, at) in zip(histories, batch, strict=True)]
        known = Catalogue(store, publisher).by_key(list({key for each in latest for key in each}))
        found += [next((known[key].id for key in each if key in known), None) for each in latest]
    return found


def name_articles(store: Store, publisher: str, engagements: Sequence[Engagement]) -> None:
    """Gives each conversion that has a reader and no article the one that they read last."""
    if unnamed := [each for each in engagements if each.conversion and each.user and each.article is None]:
        articles = last_reads(store, publisher, [(each.user or "", each.at) for each in unnamed])
        for conversion, article in zip(unnamed, articles, strict=True):
            conversion.article = article


def _latest(packed: bytes, until: int) -> list[int]:
    history = unpack_history(packed)
    within = history[(history["at"] <= until) & (history["at"] >= until - CONVERSION_WINDOW)]
    return list(within["article"][within["at"].argsort(kind="stable")][::-1][:_DEPTH].tolist())
