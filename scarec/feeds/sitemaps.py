"""News sitemaps, and the indices that list them."""

from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from scarec.feeds.dates import read_date
from scarec.feeds.entries import MAX_ENTRIES, FeedEntry, FeedError, Listing, absolute, entry_of


def read_sitemap(data: bytes, url: str) -> Listing:
    try:
        root = fromstring(data.lstrip())
    except (ParseError, ValueError, LookupError) as error:
        raise FeedError(f"The sitemap is not well-formed XML: {error}") from None
    if root.tag.endswith("sitemapindex"):
        return Listing("sitemap index", None, [], _listed(root, url))
    pages = root.findall("{*}url")
    news = [page for page in pages if page.find("{*}news") is not None]
    if pages and not news:
        raise FeedError("This sitemap gives no titles. Expected a news sitemap, whose entries have <news:news>")
    title = root.findtext("{*}url/{*}news/{*}publication/{*}name", "").strip()[:200]
    return Listing("sitemap", title or None, [_entry(page, url) for page in news[:MAX_ENTRIES]])


def _listed(index: Element, url: str) -> tuple[str, ...]:
    """A site's index lists years of plain sitemaps too; the news is in those that say so, or else in the newest."""
    listed = [
        ("news" in link.rpartition("/")[2].lower(), read_date(sitemap.findtext("{*}lastmod")).time or "", link)
        for sitemap in index.iterfind("{*}sitemap")
        if (link := absolute(url, sitemap.findtext("{*}loc")))
    ]
    return tuple(link for *_, link in sorted(listed, key=lambda item: item[:2], reverse=True))


def _entry(page: Element, url: str) -> FeedEntry | None:
    return entry_of(
        url,
        page.findtext("{*}loc"),
        title=page.findtext("{*}news/{*}title"),
        image=page.findtext("{*}image/{*}loc"),
        tags=page.findtext("{*}news/{*}keywords", "").split(","),
        language=page.findtext("{*}news/{*}publication/{*}language"),
        published=page.findtext("{*}news/{*}publication_date"),
        updated=page.findtext("{*}lastmod"),
    )
