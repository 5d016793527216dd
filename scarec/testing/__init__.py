"""Helps to test a plug-in. It needs no Redis and no particular test runner."""

from scarec.testing.contract import check_strategy
from scarec.testing.site import NOON, Site

__all__ = ["NOON", "Site", "check_strategy"]
