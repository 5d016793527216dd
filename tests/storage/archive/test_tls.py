"""Credentials and TLS, through a proxy that demands them in front of the real server."""

import ssl
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from scarec.settings.sections import SearchSettings
from scarec.storage.archive.archive import ArchiveUnavailable
from scarec.storage.archive.elastic import ElasticArchive
from tests.storage.archive.rows import reads, stored

ACCEPTED = {"Basic " + b64encode(b"me:p@ss,word").decode(), "ApiKey a-key"}


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """A self-signed certificate with its key, which serves as the authority, the server's and the client's."""
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout -"
    path.write_bytes(subprocess.run(request.split(), check=True, capture_output=True).stdout)
    return path


@pytest.fixture(scope="module")
def address(search_url, pem):
    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            answer = httpx.Response(401, json={"error": "who are you?"})
            if self.headers["authorization"] in ACCEPTED:
                headers = {"content-type": self.headers["content-type"]}
                answer = upstream.request(self.command, self.path, content=body, headers=headers)
            self.send_response(answer.status_code)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", len(answer.content))
            self.end_headers()
            self.wfile.write(answer.content)

        do_GET = do_PUT = do_POST = do_DELETE = forward

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=pem)
    tls.load_cert_chain(pem)
    tls.verify_mode = ssl.CERT_REQUIRED
    with (
        httpx.Client(base_url=search_url, timeout=60) as upstream,
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy,
    ):
        proxy.socket = tls.wrap_socket(proxy.socket, server_side=True)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


@pytest.mark.parametrize(("login", "api_key"), [("me:p%40ss%2Cword@", None), ("", "a-key")])
def test_a_password_or_key_is_sent_over_verified_tls(address, pem, prefix, login, api_key):
    settings = SearchSettings(prefix, api_key, ca_file=pem, certificate_file=pem, key_file=pem)
    archive = ElasticArchive(f"https://{login}{address}", settings)
    archive.append("p", "impressions", reads(2))
    assert len(stored(archive, "p")) == 2


def test_a_wrong_password_is_reported(address, pem):
    archive = ElasticArchive(f"https://me:wrong@{address}", SearchSettings(ca_file=pem, certificate_file=pem))
    with pytest.raises(ArchiveUnavailable, match="answered 401"):
        archive.publishers()


def test_a_certificate_of_an_unknown_authority_is_refused(address, pem):
    archive = ElasticArchive(f"https://{address}", SearchSettings(api_key="a-key", certificate_file=pem))
    with pytest.raises(ArchiveUnavailable, match="CERTIFICATE_VERIFY_FAILED"):
        archive.publishers()
