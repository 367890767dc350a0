"""SQL dialects, and a model as a query."""
