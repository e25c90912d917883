"""From Python functions to a catalogue, and from a catalogue to new rows."""
