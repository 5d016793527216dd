"""The dates in feeds. feedparser reads the day and the clock; it takes most zones for UTC, so those are read here."""

import re
from calendar import timegm
from typing import NamedTuple

from feedparser.datetimes import _parse_date as parse_feed_date

from scarec.times import HOUR, format_time, wall_clock

# By hours ahead of UTC. A name that stands here twice is ambiguous. Those of RFC 822 mean what it says.
_NAMES = {
    -11: "SST",
    -10: "HST",
    -9: "AKST HDT",
    -8: "PST AKDT PT",
    -7: "PDT MST PT MT",
    -6: "MDT CST MT CT",
    -5: "CDT EST CT ET COT PET",
    -4: "EDT ET AST CLT BOT VET",
    -3.5: "NST",
    -3: "ADT ART BRT CLST UYT",
    -2.5: "NDT",
    -2: "BRST",
    0: "Z UT UTC GMT WET WEZ",
    1: "CET MET MEZ BST WEST WESZ WAT IST",
    2: "CEST MEST MESZ EET OEZ CAT SAST IST",
    3: "EEST OESZ MSK EAT IDT TRT AST",
    3.5: "IRST",
    4: "GST AZT",
    4.5: "AFT",
    5: "PKT UZT",
    5.5: "IST SLST",
    5.75: "NPT",
    6.5: "MMT",
    7: "ICT WIB",
    8: "HKT SGT MYT PHT AWST WITA SST",
    9: "JST KST WIT",
    9.5: "ACST",
    10: "AEST CHST PGT",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST FJT",
    13: "NZDT",
}
_FARTHEST_EAST = 14
_MAX_LENGTH = 100

_CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d)?)(?:[.,]\d+)?\s*(?:(?P<half>[AP])\.?M\b\.?)?\s*"
    r"(?:(?:ETC/)?(?:GMT|UTC?)?\s*(?P<sign>[-+−])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?:\s*\(?[A-Z][A-Z ]*\)?)?"
    r"|\(?(?:ETC/)?(?P<name>[A-Z][A-Z_/]*)\)?)?",
    re.IGNORECASE | re.ASCII,
)


class Date(NamedTuple):
    time: str | None = None
    doubt: str | None = None  # for the editor, as an embargo may depend on it


def read_date(text: str | None, language: str | None = None) -> Date:
    """A date is an embargo only if it lies ahead in every zone that it may mean."""
    if not (text := (text or "").strip()[:_MAX_LENGTH]):
        return Date()
    clock, now = _CLOCK.search(text), wall_clock()
    if (local := _as_utc(text, clock)) is None:
        return Date(None, f'The date "{text}" cannot be read, and is ignored')
    offsets = _offsets(clock, language or "") if clock else []
    if len(offsets) == 1:
        return Date(format_time(local - round(offsets[0] * HOUR)))
    earliest = local - round(max(offsets, default=_FARTHEST_EAST) * HOUR)
    latest = local - round(min(offsets, default=0) * HOUR)
    fault = "an ambiguous zone" if offsets else "an unknown zone" if clock and clock["name"] else "no zone"
    if earliest <= now < latest:
        return Date(None, f'The date "{text}" has {fault} and may be past, so it is ignored and is no embargo')
    plain = fault == "no zone" and latest <= now
    time = format_time(latest)
    return Date(time, None if plain else f'The date "{text}" has {fault}, and is taken as {time}')


def _as_utc(text: str, clock: re.Match[str] | None) -> int | None:
    spellings = [text]
    if clock:
        hour = int(clock["hour"])
        if clock["half"] and hour <= 12:
            hour = hour % 12 + 12 * (clock["half"] in "Pp")
        before, after = f"{text[: clock.start()]}{hour:02}{clock['rest']}", text[clock.end() :]
        spellings = [f"{before} +00:00 {after}".strip(), f"{before}+00:00", f"{before} {after}".strip()]
    parsed = next(filter(None, map(parse_feed_date, spellings)), None)
    return timegm(parsed) * 1000 if parsed and 1900 < parsed.tm_year < 2999 else None


def _offsets(clock: re.Match[str], language: str) -> list[float]:
    if clock["sign"]:
        return [(int(clock["hours"]) + int(clock["minutes"] or 0) / 60) * (1 if clock["sign"] == "+" else -1)]
    name = (clock["name"] or "").upper()
    if name == "CST" and language.lower().startswith("zh"):
        return [8]
    return [hours for hours, names in _NAMES.items() if name in names.split()]
