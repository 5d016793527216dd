"""A feed that an admin has named."""

from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from scarec.records import FieldError
from scarec.signals.links import link_id
from scarec.storage.documents import Kind


class Feed(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    url: Annotated[str, Meta(max_length=2000, description="Of RSS, Atom, a news sitemap or a sitemap index.")]
    category: Annotated[str, Meta(max_length=256, description="For entries that name none.")] | None = None
    language: Annotated[str, Meta(max_length=35, description="For entries that name none.")] | None = None

    def __post_init__(self) -> None:
        if link_id(self.url) is None or not urlsplit(self.url).hostname:
            raise FieldError("url", "Expected an address that starts with http:// or https://")


FEEDS = Kind("feed", Feed, 500)
