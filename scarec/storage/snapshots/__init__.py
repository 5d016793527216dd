"""Snapshots as Redis holds them, and each process's own copy."""
