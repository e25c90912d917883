"""The one form in which every reader hands a row to every builder."""
