"""Applies what portals say about articles to the catalogue's records."""

from collections.abc import Callable, Iterable

from scarec.records import Article, ArticleChange


def _words(article: Article | None) -> object:
    return article and (article.title, article.text, article.tags, article.entities)


def merge(
    changes: Iterable[ArticleChange], known: dict[str, Article], analyse: Callable[[list[Article]], list[Article]]
) -> list[Article]:
    """The articles that these changes touch, as they are afterwards. `known` holds them as they were before."""
    merged: dict[str, Article] = {}
    for change in changes:
        id = change.update.id
        merged[id] = change.applied_to(merged.get(id) or known.get(id))
    reworded = [article for id, article in merged.items() if _words(article) != _words(known.get(id))]
    merged.update((article.id, article) for article in analyse(reworded))
    return list(merged.values())
