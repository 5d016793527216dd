"""JSON at the edge of what any field takes, and the places in a body where it can go."""

import copy
import json

from hypothesis import strategies as st


class Literally(str):
    """JSON's own text, for what Python would not write so."""


_LIMITS = (35, 64, 256, 512)
NUMBERS = [
    *(0, -1, 1, 500, 2**31, 2**63, 2**64, -(2**63) - 1, 10**24, 0.5, -0.0, 1e-320, 1e39, 1e308),
    *(number for limit in _LIMITS[2:] for number in (10**limit - 1, 10**limit, 1 - 10**limit)),
    *(-5_364_662_400, 32_503_679_999.9999, 32_503_679_999_999, 10**11 - 1),  # the ends of time
    *map(Literally, ("1e400", "-1e400", "NaN", "9" * 5000)),
]
TEXTS = [
    *("", " ", "\0", "a\0b", "\x1f", "a=b", "a/b", "{a}", "\n", "\ud800", "\uffff", "²", "&#xD800;", "nan", "-1e400"),
    *("1800-01-01T00:00:00Z", "2999-12-31T23:59:59.9999Z", "0001-01-01T00:00:00+23:59", "99999d", "999999999d"),
    *("😀" * (limit + over) for limit in _LIMITS for over in (0, 1)),
    *("9" * 600, "http://[", "http://" + "a." * 200 + "example/"),
]
EDGES = [*NUMBERS, *TEXTS, None, True, [], {}]
VALUES = st.sampled_from(EDGES) | st.integers() | st.floats() | st.text(st.characters(), max_size=8)


def places(body, path=()):
    """The path to every value, and to the names in a context, which are the sender's own."""
    for step, value in body.items() if isinstance(body, dict) else enumerate(body) if isinstance(body, list) else ():
        yield (*path, step)
        yield from places(value, (*path, step))
    if path == ("context",):
        yield (*path, None)


def changed(body, changes):
    body = copy.deepcopy(body)
    for (*steps, last), value in sorted(changes, key=lambda change: -len(change[0])):  # the deepest while it is there
        inner = body
        for step in steps:
            inner = inner[step]
        if last is None:
            inner[str(value)] = "x"
        else:
            inner[last] = value
    return body


def wire(value):
    match value:
        case Literally():
            return str(value)
        case dict():
            return "{" + ",".join(f"{json.dumps(name)}:{wire(inner)}" for name, inner in value.items()) + "}"
        case list():
            return "[" + ",".join(map(wire, value)) + "]"
    return json.dumps(value)
