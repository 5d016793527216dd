"""Counters, features and the snapshot. No I/O."""
