"""Fetching, configuring and supervising the programs that make up the service."""
