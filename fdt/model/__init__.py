"""The one model that every learner produces, and what can be asked of it."""
