"""Drives `wrk` with a list of requests, and reports their rate and latency.

Other benchmarks import it: `hammer(url, [Request("/readyz")])`. It needs `wrk` on the PATH.
"""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import msgspec

SERIAL = "<serial>"  # in a target or body, this becomes 8 digits that count the requests; no reader then repeats

_SCRIPT = """
local requests, sent, thread = {}, 0
local mark, wanted, banned, serial, numbered
short = 0

function setup(t) thread = t end

function init(args)
  local file = assert(io.open(args[1], "rb"))
  serial, mark, wanted, banned = tonumber(args[2]), args[3], tonumber(args[4]), args[5]
  for length in file:lines() do
    requests[#requests + 1] = file:read(tonumber(length))
    numbered = numbered or requests[#requests]:find("<serial>", 1, true)
  end
  if wanted == 0 then response = nil end  -- wrk then does not copy the answers
end

function request()
  local text = requests[sent % #requests + 1]
  sent = sent + 1
  if not numbered then return text end
  return (text:gsub("<serial>", string.format("%08d", (serial + sent) % 1e8)))
end

function response(_, _, body)
  local found, at = 0, body:find(mark, 1, true)
  while at do found, at = found + 1, body:find(mark, at + #mark, true) end
  if found < wanted or (banned and body:find(banned, 1, true)) then short = short + 1 end
end

function done(summary, latency)
  local e = summary.errors
  print(string.format(
    '{"requests":%d,"seconds":%f,"p50":%f,"p90":%f,"p99":%f,"slowest":%f,"failed":%d,"short":%d}',
    summary.requests, summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(90) / 1e3,
    latency:percentile(99) / 1e3, latency.max / 1e3, e.connect + e.read + e.write + e.status + e.timeout,
    thread:get("short")))
end
"""


@dataclass(frozen=True)
class Request:
    target: str  # the path and query, escaped
    body: bytes = b""  # JSON
    method: str | None = None  # POST with a body, else GET

    @property
    def verb(self) -> str:
        return self.method or ("POST" if self.body else "GET")


@dataclass(frozen=True)
class Expected:
    """What a full answer holds, such as `"score"` ten times."""

    text: str
    times: int = 1
    without: str | None = None  # what it must not hold


@dataclass(frozen=True)
class Load:
    requests: int
    seconds: float
    p50: float  # ms, like the next three
    p90: float
    p99: float
    slowest: float
    failed: int  # broken connections, timeouts, and statuses from 400
    short: int  # answers that were not as expected

    @property
    def rate(self) -> float:
        return self.requests / self.seconds

    def __str__(self) -> str:
        faults = f", {self.failed} FAILED, {self.short} SHORT" if self.failed or self.short else ""
        return f"{self.rate:,.0f}/s, median {self.p50:.1f} ms, p99 {self.p99:.1f} ms{faults}"


def hammer(
    url: str,
    requests: Sequence[Request],
    headers: Mapping[str, str] | None = None,
    *,
    seconds: int = 5,
    connections: int = 16,
    expected: Expected | None = None,
    first_serial: int = 0,
) -> Load:
    """Sends the requests in turn, round and round, each connection as soon as it has its last answer."""
    if not requests:
        raise ValueError("there are no requests to send")
    expected = expected or Expected("", 0)
    with TemporaryDirectory() as folder:
        script, texts = Path(folder, "script.lua"), Path(folder, "requests")
        script.write_text(_SCRIPT)
        with texts.open("wb") as file:
            for request in requests:
                text = _text(url, request, headers or {})
                file.write(b"%d\n%b" % (len(text), text))
        # wrk leaves answers slower than its timeout out of the percentiles, so none may be.
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", f"--timeout={seconds + 1}s", f"--script={script}"]
        arguments = [str(texts), str(first_serial), expected.text, str(expected.times)]
        arguments += [expected.without] if expected.without else []
        report = subprocess.run(["wrk", *options, url, "--", *arguments], stdout=subprocess.PIPE, check=True).stdout
    return msgspec.json.decode(report.splitlines()[-1], type=Load)


def _text(url: str, request: Request, headers: Mapping[str, str]) -> bytes:
    parts = urlsplit(url)
    fields = {"Host": parts.netloc, **headers}
    if request.verb != "GET":
        fields |= {"Content-Type": "application/json", "Content-Length": str(len(request.body))}
    lines = [f"{request.verb} {parts.path.rstrip('/')}{request.target} HTTP/1.1"]
    lines += [f"{name}: {value}" for name, value in fields.items()]
    return "\r\n".join([*lines, "", ""]).encode() + request.body
