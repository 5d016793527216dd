"""What portals report of their readers, as it arrives. Each type checks itself and becomes an event of the log."""

from typing import Annotated

from msgspec import Meta, Struct, json

from scarec.recommend.query import MAX_LIMIT
from scarec.records import (
    MAX_CONTEXT_NAMES,
    MAX_LABEL,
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
    spelt,
)

ListId = Annotated[str, Meta(max_length=1024, description="The id of a served list.")]
Seconds = Annotated[float, Meta(ge=0, le=86_400, description="Reading time so far.")]
EarlierSeconds = Annotated[float, Meta(ge=0, le=86_400, description="What the last report of the same read said.")]
Conversion = Annotated[str, Meta(min_length=1, max_length=64, description="A name, such as `subscribe`.")]
Value = Annotated[float, Meta(ge=0, le=1e12, description="What the conversion is worth.")]
GivenContext = Annotated[dict[ContextName, Label | bool | float | None], Meta(max_length=MAX_CONTEXT_NAMES)]


def as_text(value: float) -> str:
    """As JSON spells it, so that `true` in a body is `context.subscriber=true` in a query."""
    return json.encode(value).decode()


def checked_context(given: GivenContext) -> Context:
    check_context_names(given)
    for value in given.values():
        if not value or type(value) is not str:
            return {
                name: text if isinstance(text := spelt("context", v, MAX_LABEL), str) else as_text(text)
                for name, v in given.items()
                if v is not None and v != ""
            }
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
        types: tuple[type, ...] = type(self.article), type(self.user), type(self.id), type(self.previous)
        if int in types:  # looking first saves four calls
            self.article, self.user = spelt("article", self.article), spelt("user", self.user)
            self.id, self.previous = spelt("id", self.id), spelt("previous", self.previous)
        if self.context:
            self.context = checked_context(self.context)  # type: ignore[assignment]

    def event(self, source: Source = "api") -> Impression:
        user, id, clicked_in = self.user or None, self.id or None, self.recommendation or None
        context: Context = self.context or {}  # type: ignore[assignment]
        previous = None if user else self.previous or None
        return Impression(
            self.article, user, self.time, context, id, clicked_in, self.slot, self.rating, source, previous
        )


class NewEngagement(_Happening):
    article: Id | None = None
    user: OptionalId | None = None
    id: OptionalId | None = None
    seconds: Seconds | None = None
    scroll: Annotated[float, Meta(ge=0, le=1, description="Scroll depth, as a share of the article.")] | None = None
    recommendation: Annotated[ListId | None, Meta(description="A list that was seen, or that led here.")] = None
    seen: Annotated[tuple[Id, ...], Meta(max_length=MAX_LIMIT, description="That list's articles, in order.")] = ()
    earlier_seconds: EarlierSeconds | None = None
    conversion: Conversion | None = None
    value: Value | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.article, self.user = spelt("article", self.article), spelt("user", self.user)
        self.id, self.seen = spelt("id", self.id), tuple(spelt("seen", id) for id in self.seen)
        if self.earlier_seconds is not None and self.seconds is None:
            raise FieldError("seconds", "Expected the seconds that replace `earlier_seconds`")
        if self.value is not None and not self.conversion:
            raise FieldError("conversion", "Expected the name of the conversion that has this `value`")
        if self.article is None and not self.recommendation and not self.seen and not (self.conversion and self.user):
            if self.conversion:
                raise FieldError("user", "Expected a `user`, an `article` or a `recommendation` with a conversion")
            raise FieldError("article", "Expected the article that was read, or the recommendation that was seen")

    def event(self) -> Engagement:
        who = self.article, self.user or None, self.time, self.id or None
        list_id = self.recommendation or None
        return Engagement(
            *who, self.seconds, self.scroll, list_id, self.seen, self.earlier_seconds, self.conversion, self.value
        )


class NewComplaint(_Happening):
    code: Label | None = None
    message: Annotated[str, Meta(max_length=4000)] | None = None
    recommendation: ListId | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.code = spelt("code", self.code, MAX_LABEL)

    def event(self) -> Complaint:
        return Complaint(self.time, self.code or None, self.message, self.recommendation)
