"""Articles that share readers, readers that share articles, and maps of both."""
