"""One pass: protect, rank, select, make the changes, check, commit. `compact.py` has the order."""
