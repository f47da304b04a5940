"""Search a session's whole history: its entries, their index, and the ranking."""
