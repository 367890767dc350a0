"""Alembic revisions, applied to each set's schema."""
