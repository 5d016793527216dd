"""What articles say: their terms, keywords and near-duplicates, and which are alike."""
