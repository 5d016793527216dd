"""What portals report of their readers, as it arrives. Each type checks itself and becomes an event of the log."""

from typing import Annotated

from msgspec import Meta, Struct, json

from scarec.recommend.query import MAX_LIMIT
from scarec.records import (
    MAX_CONTEXT_NAMES,
    Complaint,
    Context,
    ContextName,
    Engagement,
    FieldError,
    Id,
    Impression,
    Label,
    OptionalId,
    Publisher,
    Source,
    Time,
    check_context_names,
    checked_time,
)

ListId = Annotated[str, Meta(max_length=1024, description="The id of a served list.")]
GivenContext = Annotated[dict[ContextName, Label | bool | float | None], Meta(max_length=MAX_CONTEXT_NAMES)]


def as_text(value: float) -> str:
    """As JSON spells it, so that `true` in a body is `context.subscriber=true` in a query."""
    return json.encode(value).decode()


def context_of(given: GivenContext) -> Context:
    for value in given.values():
        if not value or type(value) is not str:
            return {name: v if isinstance(v, str) else as_text(v) for name, v in given.items() if v not in (None, "")}
    return given  # type: ignore[return-value]


class _Happening(Struct, kw_only=True, forbid_unknown_fields=True, gc=False):
    publisher: Publisher | None = None
    at: Time | None = None

    def __post_init__(self) -> None:
        if self.at is not None:
            self.at = checked_time("at", self.at, past=True)
        if self.publisher is not None:
            self.publisher = str(self.publisher)

    @property
    def time(self) -> int | None:
        return self.at  # type: ignore[return-value]


def _text(id: str | None) -> str | None:
    return None if id is None or id == "" else str(id)


class NewImpression(_Happening):
    article: Id
    user: OptionalId | None = None
    context: GivenContext | None = None
    id: Annotated[OptionalId | None, Meta(description="Makes a retry harmless, for a day.")] = None
    recommendation: ListId | None = None
    slot: Annotated[int, Meta(ge=1, le=MAX_LIMIT, description="The clicked place in that list.")] | None = None
    rating: Annotated[float, Meta(ge=-1000, le=1000)] | None = None
    previous: Annotated[OptionalId | None, Meta(description="With no `user`: the article read just before.")] = None

    def __post_init__(self) -> None:
        _Happening.__post_init__(self)
        check_context_names(self.context or ())

    def event(self, source: Source = "api") -> Impression:
        user, at = _text(self.user), self.time
        context, id = context_of(self.context) if self.context else {}, _text(self.id)
        clicked_in, previous = self.recommendation or None, None if user else _text(self.previous)
        return Impression(
            str(self.article), user, at, context, id, clicked_in, self.slot, self.rating, source, previous
        )


class NewEngagement(_Happening):
    article: Id | None = None
    user: OptionalId | None = None
    id: OptionalId | None = None
    seconds: Annotated[float, Meta(ge=0, le=86_400, description="Reading time.")] | None = None
    scroll: Annotated[float, Meta(ge=0, le=1, description="Scroll depth, as a share of the article.")] | None = None
    recommendation: Annotated[ListId | None, Meta(description="A list that came into view.")] = None
    seen: Annotated[tuple[Id, ...], Meta(max_length=MAX_LIMIT, description="That list's articles, in order.")] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.article is None and not self.recommendation and not self.seen:
            raise FieldError("article", "Expected the article that was read, or the recommendation that was seen")

    def event(self) -> Engagement:
        who = _text(self.article), _text(self.user), self.time, _text(self.id)
        return Engagement(*who, self.seconds, self.scroll, self.recommendation or None, tuple(map(str, self.seen)))


class NewComplaint(_Happening):
    code: Label | None = None
    message: Annotated[str, Meta(max_length=4000)] | None = None
    recommendation: ListId | None = None

    def event(self) -> Complaint:
        return Complaint(self.time, _text(self.code), self.message, self.recommendation)
