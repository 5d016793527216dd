"""Whose an archived row is today. The archive keeps the id that the row came with; merges and erasures come later."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from scarec.storage.archive.base import Archive
from scarec.storage.tombstones import Tombstones


class Link(NamedTuple):
    """A merge."""

    position: int
    at: int
    user: str
    into: str


def links(archive: Archive, publisher: str, users: Collection[str] | None = None) -> list[Link]:
    """The merges from or into these readers, or all of them."""
    batches = archive.scan(publisher, "merges", Link._fields, users=users)
    return [Link(**row) for batch in batches for row in batch.to_pylist()]


def lineage(archive: Archive, publisher: str, users: Collection[str]) -> tuple[set[str], set[Link]]:
    """These readers with all who were merged into them, however indirectly, and every merge of any of those."""
    family, found, new = set(users), set[Link](), set(users)
    while new:
        found.update(links(archive, publisher, new))
        new = {link.user for link in found if link.into in family} - family
        family |= new
    return family, found


class Owners:
    def __init__(self, merges: Iterable[Link], tombstones: Tombstones) -> None:
        self._merges: dict[str, list[Link]] = defaultdict(list)
        for link in sorted(merges):
            self._merges[link.user].append(link)
        self._tombstones = tombstones
        self._erased = tombstones.positions({link.into for each in self._merges.values() for link in each})
        self.unerased: set[str] = set()  # readers who were erased, and of whom a row was met all the same

    def assign(self, rows: pa.Table) -> pa.Table:
        """Puts the owners in `user`, and drops erased readers' rows."""
        users = rows["user"].drop_null().unique().to_pylist()
        self._erased |= self._tombstones.positions(users)
        if not (changed := [user for user in users if user in self._merges or user in self._erased]):
            return rows
        column = rows["user"].combine_chunks()
        affected = pc.is_in(column, pa.array(changed))
        pairs = zip(column.filter(affected).to_pylist(), rows["position"].filter(affected).to_pylist(), strict=True)
        owners = pc.replace_with_mask(column, affected, pa.array([self._of(*pair) for pair in pairs], pa.string()))
        assigned = rows.set_column(rows.schema.get_field_index("user"), "user", owners)
        return assigned.filter(pc.or_(owners.is_valid(), column.is_null()))

    def _of(self, user: str, position: int) -> str | None:
        while self._erased.get(user, 0) < position:
            # On a shared computer one visitor becomes several logins, and each gets what came since the one before.
            later = (link for link in self._merges.get(user, ()) if link.position > position)
            if (link := next(later, None)) is None:
                return user
            user, position = link.into, link.position
        self.unerased.add(user)
        return None
