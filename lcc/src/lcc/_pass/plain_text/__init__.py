"""The steps of a pass that differ for a plain text."""
