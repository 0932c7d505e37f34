"""Plans and carries out the erasure of a person, an object or a span of time."""
