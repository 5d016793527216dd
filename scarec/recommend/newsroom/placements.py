"""A placement: a spot on the portal's pages, and how its lists are made."""

from typing import Annotated

from msgspec import Meta, structs

from scarec.recommend.query import DEFAULT_LIMIT, FILTERS, MAX_LIMIT, Note, Query, Selection


class Placement(Selection, kw_only=True):
    title: Note | None = None
    limit: Annotated[int, Meta(ge=1, le=MAX_LIMIT)] = DEFAULT_LIMIT

    def applied_to(self, query: Query) -> Query:
        """Fills in what the request leaves open. Where both name a filter, the gate applies both."""
        filled = {
            name: getattr(query, name) or getattr(self, name) for name in ("limit", "goal", "window", "by", *FILTERS)
        }
        if query.diversity is None:
            filled["diversity"] = self.diversity
        if query.strategy is None and self.strategy is not None:
            filled.update(strategy=self.strategy, aggregate=self.aggregate)
        if query.strategy is None:
            filled["candidates"] = query.candidates or self.candidates
        return structs.replace(query, **filled)


NO_PLACEMENT = Placement()
