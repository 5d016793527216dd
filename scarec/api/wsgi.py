"""What uWSGI loads, once, before it forks its workers."""

import gc
import signal
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

import uwsgi

from scarec.api.app import create_app
from scarec.api.services import Services
from scarec.recommend.warm_up import warm_up
from scarec.settings import Settings

_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM

services = Services(Settings.read())
_app = create_app(services)
warm_up(services.facade)
services.prepare()
gc.freeze()  # the collector would otherwise copy the pages that the workers share, and pause to do it
gc.set_threshold(20_000)  # requests make no cycles


def _start() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)  # for the background thread, which inherits that
    services.start()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)


def _finish() -> None:
    # A supervisor signals the whole group, and then the master does. A second exit within the first would deadlock.
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    services.flush()


uwsgi.post_fork_hook = _start
uwsgi.atexit = _finish


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    # Routing sees the path as it was sent, so that an id may hold an escaped slash.
    environ["PATH_INFO"] = environ["REQUEST_URI"].partition("?")[0]
    return _app(environ, start_response)
