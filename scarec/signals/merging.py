"""Applies what portals say about articles to the catalogue's records."""

from collections.abc import Callable, Iterable

from scarec.records import Article, ArticleChange
from scarec.signals.history import article_key
from scarec.signals.pages import Pages


def _words(article: Article | None) -> object:
    return article and (article.title, article.text, article.tags, article.entities)


def merge(
    changes: Iterable[ArticleChange],
    known: dict[str, Article],
    analyse: Callable[[list[Article]], list[Article]],
    pages: Pages | None = None,
) -> list[Article]:
    """The articles that these changes touch, as they are afterwards. `known` holds those they name, as they were.

    `pages` looks up the rest of the catalogue, and is left with every record that has to be stored.
    """
    changes, pages = list(changes), pages or Pages(lambda keys: {article_key(id): known[id] for id in known})
    ids = [change.update.id for change in changes]
    urls = (change.update.url for change in changes if isinstance(change.update.url, str))
    pages.prepare(filter(None, map(known.get, ids)), ids, urls)
    for change in changes:
        pages.apply(change)
    reworded = [article for article in pages.articles if _words(article) != _words(pages.before(article.id))]
    pages.changed.update((article_key(article.id), article) for article in analyse(reworded))
    return pages.articles
