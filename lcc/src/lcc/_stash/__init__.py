"""Keep what left a context, and find it again: store, ledger, recall, search and upkeep."""
