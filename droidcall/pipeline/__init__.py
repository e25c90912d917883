"""Read, repair, validate and build: the one path that every command takes through its rows."""
