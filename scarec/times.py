"""Times and durations. Inside ScaRec both are whole milliseconds, times counted from the Unix epoch."""

import re
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import msgspec

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_UNITS = {"ms": 1, "s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY}
_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]+)?")
_DATE = re.compile(r"((?:18|19|2[0-9])[0-9]{2})(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])(?:\.0)?")
_FIRST_MILLISECOND = 10**11  # 1973 as milliseconds and the year 5138 as seconds
_RANGE = range(-5_364_662_400_000, 32_503_680_000_000)  # the years 1800 to 2999


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


def _uptime() -> int:
    return time.clock_gettime_ns(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)) // 1_000_000


_BOOTED = wall_clock() - _uptime()


def steady_clock() -> int:
    """The wall clock, but never much further on than the time that has passed since this process began."""
    return min(wall_clock(), _BOOTED + _uptime() + MINUTE)


def parse_time(value: int | float | str) -> int:
    """Reads RFC 3339, epoch seconds or epoch milliseconds."""
    if type(value) is int and _FIRST_MILLISECOND <= value < _RANGE.stop:
        return value
    if isinstance(value, str) and not _NUMBER.fullmatch(value):
        try:
            moment = msgspec.convert(value, datetime)
        except msgspec.ValidationError:
            raise ValueError("Expected a time such as 2027-01-31T12:00:00Z, or epoch seconds or milliseconds") from None
        if moment.tzinfo is None:
            raise ValueError("Expected a time with a zone, such as 2027-01-31T12:00:00Z")
        at = moment.timestamp() * SECOND
    else:
        at = float(value) if isinstance(value, str) else value
        if abs(at) < _FIRST_MILLISECOND:
            if at < 10**8:
                _refuse_date(at)
            at *= SECOND
    if not _RANGE.start <= at < _RANGE.stop:
        raise ValueError("Expected a time between the years 1800 and 2999; epoch times are seconds or milliseconds")
    return round(at)


def _refuse_date(number: float) -> None:
    if date := _DATE.fullmatch(str(number)):
        raise ValueError(
            f"{number:.0f} would be epoch seconds in 1970. Write a date as {'-'.join(date.groups())}T00:00:00Z"
        )


@lru_cache(65536)
def format_time(at: int) -> str:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=at)
    return moment.isoformat(timespec="milliseconds" if at % SECOND else "seconds").replace("+00:00", "Z")


def parse_duration(text: str) -> int:
    if not (match := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)(ms|s|m|h|d)", text)):
        raise ValueError("Expected a duration such as 90s, 30m, 4h or 7d")
    return round(float(match[1]) * _UNITS[match[2]])


def millis(duration: timedelta) -> int:
    return round(duration.total_seconds() * SECOND)


def format_duration(duration: int) -> str:
    unit = next(unit for unit in reversed(_UNITS) if duration % _UNITS[unit] == 0)
    return f"{duration // _UNITS[unit]}{unit}"
