"""Redis, the archive and the model store."""
