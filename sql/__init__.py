"""The views of a set's schema, as Jinja templates."""
