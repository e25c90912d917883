"""Limits on input, far above real use: a Mobile Actions row is 3 kB and 7 levels deep."""

MAX_ROW_BYTES = 8 * 2**20
MAX_DEPTH = 100
MAX_REPLY_CHARS = 200_000
MAX_COMPARED_TOKENS = 20_000


PATTERN_SECONDS = 0.25  # for a user's regular expression on one text
