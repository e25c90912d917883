"""Rows from sentence patterns, with no model and no network."""
