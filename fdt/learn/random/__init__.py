"""Ensembles of trees whose structure is drawn without labels."""
