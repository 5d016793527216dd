"""Connections, the table of keys, the scripts, and the small things that live in Redis alone."""
