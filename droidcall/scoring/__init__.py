"""A label against a reply. Nothing here loads a model or reads predictions from a file."""
