"""A model as a file: JSON, DOT or an HTML report."""
