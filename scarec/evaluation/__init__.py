"""Replaying a log against strategies."""
