"""What a page is called, whether or not its article has arrived: `id:` and an article's id, or `link:` and a link's."""

from scarec.records import Article
from scarec.signals.links import Links, link_id
from scarec.signals.snapshot import Snapshot


def page_name(article: str | None = None, url: str | None = None) -> str | None:
    if article:
        return f"id:{article}"
    return f"link:{link}" if url and (link := link_id(url)) else None


def names_of(article: Article) -> list[str]:
    """Its link's first, as that is how most pages name themselves. A #part of a page has no link of its own."""
    url = None if (article.url or "").partition("#")[2] else article.url
    return list(filter(None, (page_name(url=url), page_name(article.id))))


def live_article(name: str | None, snapshot: Snapshot) -> Article | None:
    kind, _, id = (name or "").partition(":")
    return snapshot.view(Links).find(snapshot, id) if kind == "link" else snapshot.live.get(id)


def catalogue_id(name: str) -> str:
    """The id of an article that came by a feed is its link's."""
    return name.partition(":")[2]
