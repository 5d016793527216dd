"""Takedowns, erasures, revoked keys and deleted publishers, which outlive everything else."""
