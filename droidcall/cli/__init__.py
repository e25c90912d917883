"""Argument parsing and printing. The work is done by the functions of `droidcall.api`."""
