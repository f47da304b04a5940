"""The stash and the ledger, as the rest of the host uses them."""
