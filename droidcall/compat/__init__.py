"""Old names and old stored formats. Nothing on the main path imports from here."""
