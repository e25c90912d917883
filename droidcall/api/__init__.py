"""One function for each command, with the dataclass that declares its options.

The functions import their work late, so that `import droidcall` and `--help` stay quick.
"""
