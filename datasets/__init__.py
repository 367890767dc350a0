"""Small examples, and generators of synthetic sets."""
