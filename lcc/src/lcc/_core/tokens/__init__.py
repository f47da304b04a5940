"""Token counts: an estimate that selection uses, and the exact count for reports."""
