"""The shipped catalogues. They are read as text by `sources.functions`, never called."""
