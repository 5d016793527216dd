"""What editors decide: placements, rules and experiments."""
