"""Patterns and phrases that ship with the package."""
