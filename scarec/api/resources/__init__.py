"""Falcon resources. Every class here that has a `path` is routed."""
