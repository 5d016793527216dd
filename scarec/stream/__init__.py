"""The processes that follow the log."""
