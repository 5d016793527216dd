"""The layouts in which ORP messages come over HTTP."""

from typing import Any
from urllib.parse import unquote_plus

from falcon.uri import parse_query_string

from scarec.importers.orp.messages import TYPES, BadMessage, Message, MessageType, decode_body, translate, type_of

PATHS: dict[str, MessageType] = {
    "item": "item_update",
    "event": "event_notification",
    "recommendation": "recommendation_request",
    "error": "error_notification",
}


def read_post(content: bytes, path_type: MessageType | None = None) -> Message:
    """Takes a form with `type` and `body`, Idomaar's with `properties` and `entities`, or a bare JSON body.

    Senders label them every which way, so the content type is not consulted.
    """
    if content.lstrip().startswith(b"{"):
        body = decode_body(content)
        return translate(path_type or type_of(body), body)
    form = parse_query_string(content.decode(errors="replace"))
    name, text, entities = _field(form, "type"), _field(form, "body", "properties"), _field(form, "entities")
    if not (type := TYPES.get(name) if name else path_type):
        raise BadMessage(f"Expected a form whose `type` is one of {', '.join(PATHS.values())}")
    if not text and not entities:
        raise BadMessage("Expected a form with a `body`")
    return translate(type, decode_body(text or "{}"), decode_body(entities) if entities else None)


def _field(form: dict[str, Any], *names: str) -> str:
    for name in names:
        if isinstance(value := form.get(name), list):
            raise BadMessage(f"The form has more than one `{name}`")
        if value:
            return unquote_plus(value) if value[:3].upper() == "%7B" else str(value)  # some senders encode twice
    return ""
