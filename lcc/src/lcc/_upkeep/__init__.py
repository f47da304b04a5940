"""Looking after the stash: listing, verifying, copying, repairing and collecting."""
