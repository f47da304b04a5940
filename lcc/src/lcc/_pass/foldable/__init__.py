"""What can fold in a transcript, and how a provider gets to rank it."""
