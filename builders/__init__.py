"""Conversations in, the rows of a config out."""
