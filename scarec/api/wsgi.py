"""What uWSGI loads, once, before it forks its workers."""

import gc
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

import uwsgi

from scarec.api.app import create_app
from scarec.api.services import Services
from scarec.recommend.warm_up import warm_up
from scarec.settings import Settings

services = Services(Settings.load())
_app = create_app(services)
warm_up(services.facade)
gc.freeze()  # the collector would otherwise copy the pages that the workers share, and pause to do it
gc.set_threshold(20_000)  # requests make no cycles

uwsgi.post_fork_hook = services.start
uwsgi.atexit = services.do_chores


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    # Routing sees the path as it was sent, so that an id may hold an escaped slash.
    environ["PATH_INFO"] = environ["REQUEST_URI"].partition("?")[0]
    return _app(environ, start_response)
