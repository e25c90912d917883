"""One function for each command, with the command's options as keywords.

The functions import their work late, so that `import droidcall` and `--help` stay quick.
"""
