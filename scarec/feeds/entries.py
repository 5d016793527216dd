"""What a feed of any format comes to."""

from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

import msgspec

from scarec.feeds.dates import read_date
from scarec.records import ArticleUpdate
from scarec.signals.links import has_impossible_host, is_web_link, link_id

MAX_ENTRIES = 5000

_LENGTHS = {"title": 2000, "text": 100_000, "category": 256, "author": 1000, "language": 35}
_MAX_TAGS, _MAX_TAG, _MAX_URL = 50, 256, 4096


class FeedError(Exception):
    """Why a feed cannot be used, in words for the editor who named it."""


class FeedEntry(NamedTuple):
    article: ArticleUpdate
    guid: str | None
    doubt: str | None  # about its date of publication


class Listing(NamedTuple):
    format: str
    title: str | None
    entries: list[FeedEntry | None]  # None for an entry that has no usable link or title
    sitemaps: tuple[str, ...] = ()  # of a sitemap index, newest first


def entry_of(
    base: str,
    link: str | None,
    *,
    guid: str | None = None,
    image: str | None,
    tags: Iterable[str],
    published: str | None,
    updated: str | None,
    **texts: str | None,
) -> FeedEntry | None:
    """Leaves out what the feed does not say, so that feeds which list the same article add to each other."""
    url = absolute(base, link)
    if not (url and (id := link_id(url))):
        return None
    fields: dict[str, Any] = {name: " ".join((text or "").split())[: _LENGTHS[name]] for name, text in texts.items()}
    date = read_date(published, texts.get("language"))
    fields |= {
        "id": id,
        "url": url,
        "domain": (urlsplit(url).hostname or "").removeprefix("www.")[:_MAX_TAG],
        "image": absolute(base, image),
        "tags": list(dict.fromkeys(filter(None, (tag.strip()[:_MAX_TAG] for tag in tags))))[:_MAX_TAGS],
        "published_at": date.time,
        "updated_at": read_date(updated, texts.get("language")).time,
    }
    if not fields["title"]:
        return None
    return FeedEntry(msgspec.convert({n: v for n, v in fields.items() if v}, ArticleUpdate), guid, date.doubt)


def absolute(base: str, link: str | None) -> str | None:
    link = (link or "").strip()
    if not link or len(link) > _MAX_URL or has_impossible_host(link):
        return None
    try:
        url = urljoin(base, link)
    except ValueError:
        return None
    return url if is_web_link(url) and len(url) <= _MAX_URL else None
