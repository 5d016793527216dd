"""The scarec command: one module for each subcommand."""
