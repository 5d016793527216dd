"""Each publisher's log, and how far its followers are."""
