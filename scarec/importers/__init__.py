"""Files, feeds and ORP messages, turned into records."""
