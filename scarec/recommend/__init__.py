"""From a request, a reader and a snapshot to a list. No I/O."""
