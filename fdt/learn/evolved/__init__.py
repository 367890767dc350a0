"""Trees found by genetic search."""
