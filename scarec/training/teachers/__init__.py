"""The ranker's two teachers. Each corrects its own weights, which serve only if they hold on the latest hours."""
