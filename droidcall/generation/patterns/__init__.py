"""Rows from sentence patterns, with no model and no network. They need the extra `generate`.

`book` reads a patterns file, and `sentences` compiles its templates. `slots` fills their `{…}`
from `values`. `timing` fits the times to the other words, and `requests` adds a user's second
turn. `framing` adds wake words and negations, and `pools` chooses each row's pattern. `rows` makes
the conversations that pass `checks`, and `write` decides how many there are of each kind.

One random generator serves a whole run, so a change in the order of draws changes a seed's rows.
"""
