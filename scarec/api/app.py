"""The Falcon application."""

import inspect
import pkgutil
from collections.abc import Iterator
from importlib import import_module

import falcon

from scarec.api import resources
from scarec.api.operation import Resource
from scarec.api.problems import handle_error
from scarec.api.services import Services


def resource_types() -> Iterator[type[Resource]]:
    for info in pkgutil.iter_modules(resources.__path__):
        module = import_module(f"{resources.__name__}.{info.name}")
        for _, kind in inspect.getmembers(module, inspect.isclass):
            if kind.__module__ == module.__name__ and issubclass(kind, Resource) and hasattr(kind, "path"):
                yield kind


def create_app(services: Services) -> falcon.App[falcon.Request, falcon.Response]:
    app = falcon.App(middleware=[services.meter])
    app.req_options.keep_blank_qs_values = False  # a template that leaves `user=` empty means no user
    for error in (Exception, falcon.HTTPError):
        app.add_error_handler(error, handle_error)
    for kind in resource_types():
        app.add_route(kind.path, kind(services))
    return app
