"""The files of the widget, the console and the API docs. They hold no data, so they need no key."""

import gzip
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

import falcon

from scarec import web
from scarec.api.operation import Resource

FOLDER = Path(web.__file__).with_name("static")
MEDIA_TYPES = {".html": falcon.MEDIA_HTML, ".js": falcon.MEDIA_JS, ".css": "text/css", ".svg": "image/svg+xml"}
POLICY = "; ".join(
    (
        "default-src 'none'",
        "script-src 'self'",
        "style-src 'self'",
        "connect-src 'self'",
        "img-src 'self' https: http:",  # articles' own pictures
        "frame-src 'self'",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
        "require-trusted-types-for 'script'",  # the browser refuses to turn any string into markup
    )
)
# A map is a page of its own, with its code inline. Its frame has no origin, and so neither the key nor the network.
FRAME = "console/frame.html"
FRAME_POLICY = (
    "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)


@dataclass(frozen=True)
class File:
    media_type: str
    data: bytes
    gzipped: bytes
    tag: str

    @classmethod
    def read(cls, path: Path) -> "File":
        data = path.read_bytes()
        return cls(MEDIA_TYPES[path.suffix], data, gzip.compress(data, mtime=0), sha256(data).hexdigest()[:16])


@cache
def _files() -> dict[str, File]:
    """A request's path is only ever a key into this, and never reaches the file system."""
    paths = (path for path in FOLDER.rglob("*") if path.suffix in MEDIA_TYPES)
    return {path.relative_to(FOLDER).as_posix(): File.read(path) for path in paths}


def _send(req: falcon.Request, resp: falcon.Response, name: str, caching: str = "no-cache") -> None:
    if not (file := _files().get(name)):
        raise falcon.HTTPNotFound
    resp.set_headers(
        {
            "Cache-Control": caching,
            "Content-Security-Policy": FRAME_POLICY if name == FRAME else POLICY,
            "ETag": f'W/"{file.tag}"',
            "Referrer-Policy": "no-referrer",
            "Vary": "Accept-Encoding",
            "X-Content-Type-Options": "nosniff",
        }
    )
    if file.tag in (req.if_none_match or ()):
        resp.status = 304
        return
    resp.content_type, resp.data = file.media_type, file.data
    if "gzip" in req.get_header("Accept-Encoding", default=""):
        resp.data = file.gzipped
        resp.set_header("Content-Encoding", "gzip")


class WidgetScript(Resource):
    path = "/widget.js"

    def on_get(self, req: falcon.Request, resp: falcon.Response) -> None:
        resp.set_headers({"Access-Control-Allow-Origin": "*", "Cross-Origin-Resource-Policy": "cross-origin"})
        _send(req, resp, "widget.js", "public, max-age=3600, stale-while-revalidate=86400")

    on_head = on_get


class ConsoleFile(Resource):
    path = "/console/{name:path}"

    def on_get(self, req: falcon.Request, resp: falcon.Response, name: str) -> None:
        _send(req, resp, f"console/{name or 'index.html'}")


class ApiDocs(Resource):
    path = "/docs"

    def on_get(self, req: falcon.Request, resp: falcon.Response) -> None:
        _send(req, resp, "docs.html")


class Console(Resource):
    path = "/console"

    def on_get(self, req: falcon.Request, resp: falcon.Response) -> None:
        resp.status, resp.location = 302, "console/"  # relative, so that it holds below a proxy's prefix


class Root(Console):
    path = "/"
