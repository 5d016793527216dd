"""From a feed's bytes to its entries, whatever its format."""

import re

from scarec.feeds.entries import FeedError, Listing
from scarec.feeds.sitemaps import read_sitemap
from scarec.feeds.syndication import read_syndication

_ROOT = re.compile(rb"<(?:\w{1,40}:)?(\w+)")


def read_feed(data: bytes, url: str, content_type: str = "") -> Listing:
    ascii_only = data.replace(b"\0", b"")  # the markup of UTF-16 and UTF-32 then reads like any other
    root = _ROOT.search(ascii_only)
    if root is None:
        raise FeedError("Expected RSS, Atom or a news sitemap, and got " + ("no XML" if data.strip() else "nothing"))
    if b"<!ENTITY" in ascii_only[: root.start()]:
        raise FeedError("The feed declares XML entities, which can expand without bound")
    if root[1] in (b"urlset", b"sitemapindex"):
        return read_sitemap(data, url)
    return read_syndication(data, url, content_type)
