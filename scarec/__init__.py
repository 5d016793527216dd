"""ScaRec: a self-hosted, real-time news recommender."""
