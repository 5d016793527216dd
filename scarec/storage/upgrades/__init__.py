"""Brings stored facts forward. A step can be repeated from any point, and the version is raised after it."""
