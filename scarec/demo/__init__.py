"""A made-up newspaper and its simulated readers. `newspaper` and `audience` are pure and seeded."""
