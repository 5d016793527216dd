"""The two engines that fit models: in-process, and Spark."""
