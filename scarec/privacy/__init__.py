"""Exporting and erasing a reader, and deleting a publisher."""
