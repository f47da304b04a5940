"""How `mechanical` ranks a log."""
