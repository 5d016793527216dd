"""What a caller can ask for."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from scarec.records import MAX_CONTEXT_NAMES, PUBLISHER_PATTERN
from scarec.signals.windows import Window

MAX_LIMIT = 500

Aggregate = Literal["product", "sum", "max"]
Text = Annotated[str, Meta(max_length=512)]
Texts = Annotated[tuple[Text, ...], Meta(max_length=1000)]
ContextName = Annotated[str, Meta(pattern="^[^=]{1,64}$")]


class QueryError(ValueError):
    """A parameter that is well-formed and asks for something that does not exist."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(problem)
        self.field = field


class Query(Struct, forbid_unknown_fields=True, gc=False):
    user: Annotated[Text | None, Meta(description="The reader.")] = None
    article: Annotated[Text | None, Meta(description="The article being read.")] = None
    publisher: Annotated[str, Meta(pattern=PUBLISHER_PATTERN)] | None = None
    limit: Annotated[int, Meta(ge=1, le=MAX_LIMIT)] = 10
    strategy: Annotated[Text | None, Meta(description="A strategy, or a blend such as popular:3,recent:1.")] = None
    aggregate: Annotated[Aggregate, Meta(description="How a blend combines its scores.")] = "product"
    candidates: Annotated[Text | None, Meta(description="A strategy whose articles `strategy` reorders.")] = None
    window: Annotated[Window | None, Meta(description="How far back `popular` counts.")] = None
    by: Annotated[Text | None, Meta(description="category, channel, domain, cluster or a context name.")] = None
    placement: Text | None = None
    exclude: Annotated[Texts, Meta(description="Article ids to leave out.")] = ()
    category: Texts = ()
    channel: Texts = ()
    domain: Texts = ()
    tag: Texts = ()
    language: Texts = ()
    paywalled: bool | None = None
    max_age: Annotated[str, Meta(pattern=r"^[0-9]{1,9}(s|m|h|d)?$(?!\n)", description="Such as 48h.")] | None = None
    context: Annotated[dict[ContextName, Annotated[str, Meta(max_length=256)]], Meta(max_length=MAX_CONTEXT_NAMES)] = {}
