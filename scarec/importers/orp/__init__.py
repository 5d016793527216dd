"""plista's Open Recommendation Platform (ORP): its messages and its log files."""
