"""Scoring with fitted arrays. No I/O."""
