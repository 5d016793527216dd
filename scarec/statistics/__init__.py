"""The console's statistics, worked out from the archive."""
