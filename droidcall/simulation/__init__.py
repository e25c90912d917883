"""Calls as if they had been run: invented results, and references resolved."""
