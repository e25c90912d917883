"""The reasoning and the confirmations that a source lacks."""
