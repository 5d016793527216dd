"""What a feed of any format comes to."""

import re
from calendar import timegm
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

import msgspec
from feedparser.datetimes import _parse_date as parse_feed_date

from scarec.records import ArticleUpdate
from scarec.signals.links import is_web_link, link_id
from scarec.times import format_time, wall_clock

MAX_ENTRIES = 5000

_LENGTHS = {"title": 2000, "text": 100_000, "category": 256, "author": 1000, "language": 35}
_MAX_TAGS, _MAX_TAG, _MAX_URL = 50, 256, 4096
_EXACT_ZONE = re.compile(r":\d\d(\.\d+)?\s*(Z|GMT|UTC?|[+-]\d\d:?\d\d)$")


class FeedError(Exception):
    """Why a feed cannot be used, in words for the editor who named it."""


class Entry(NamedTuple):
    article: ArticleUpdate
    guid: str | None = None


class Listing(NamedTuple):
    format: str
    title: str | None
    entries: list[Entry | None]  # None for an entry that has no usable link or title
    sitemaps: tuple[str, ...] = ()  # of a sitemap index, newest first


def article_of(
    base: str,
    link: str | None,
    *,
    image: str | None,
    tags: Iterable[str],
    published: str | None,
    updated: str | None,
    **texts: str | None,
) -> ArticleUpdate | None:
    """Leaves out what the feed does not say, so that feeds which list the same article add to each other."""
    url = absolute(base, link)
    if not (url and (id := link_id(url))):
        return None
    fields: dict[str, Any] = {name: " ".join((text or "").split())[: _LENGTHS[name]] for name, text in texts.items()}
    fields |= {
        "id": id,
        "url": url,
        "domain": (urlsplit(url).hostname or "").removeprefix("www."),
        "image": absolute(base, image),
        "tags": list(dict.fromkeys(filter(None, (tag.strip()[:_MAX_TAG] for tag in tags))))[:_MAX_TAGS],
        "published_at": time_of(published),
        "updated_at": time_of(updated),
    }
    return msgspec.convert({n: v for n, v in fields.items() if v}, ArticleUpdate) if fields["title"] else None


def absolute(base: str, link: str | None) -> str | None:
    try:
        url = urljoin(base, link.strip()) if link and link.strip() else ""
    except ValueError:
        return None
    return url if is_web_link(url) and len(url) <= _MAX_URL else None


def time_of(text: str | None) -> str | None:
    """A time with no clear zone counts as UTC, unless that would put a published article under embargo."""
    text = (text or "").strip()
    parsed = parse_feed_date(text)
    if parsed is None or not 1900 < parsed.tm_year < 2999:
        return None
    at = timegm(parsed) * 1000
    return format_time(at) if at <= wall_clock() or _EXACT_ZONE.search(text) else None
