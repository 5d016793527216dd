"""RSS, Atom and news sitemaps, into articles."""
