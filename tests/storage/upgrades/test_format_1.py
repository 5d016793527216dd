"""What format 1's `recommendable: true` did and did not undo, wherever its entries were at the upgrade."""

import pytest

from scarec.records import ArticleChange, ArticleUpdate
from scarec.storage.catalogue import Catalogue
from scarec.storage.upgrades import format_1
from tests.storage.site import T


def sent(id, source="api", at=T):
    return ArticleChange(ArticleUpdate(id, recommendable=True, updated_at=at), source)


@pytest.mark.parametrize("settled", [False, True])
def test_only_what_undid_a_takedown_becomes_a_restore(site, settled):
    ids = "undone", "superseded", "by a feed", "again"
    site.store.log.append(site.publisher, list(map(sent, ids)))
    site.store.log.append(site.publisher, [ArticleChange.verdict(id, takedown=True) for id in ids])
    if settled:
        site.settle()
    resent = [sent("undone"), sent("superseded", at=T - 1), sent("by a feed", "feed"), sent("again"), sent("never")]
    site.store.log.append(site.publisher, resent)
    site.store.log.append(site.publisher, [ArticleChange.verdict("again", takedown=True)])
    for _ in range(2):
        format_1.upgrade_redis(site.store)
        format_1.upgrade_archive(site.store, site.archive, site.publisher)

    for step in (site.settle, site.rebuild):
        step()
        shown = {article.id for article in Catalogue(site.store, site.publisher) if not article.withdrawn}
        assert shown == {"undone", "never"}
