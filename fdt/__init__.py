"""Fuzzy decision trees that live in the database."""
