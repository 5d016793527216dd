"""The parts of the `similarity` fit."""
