"""Measure sessions. Nothing here stores or sends, and its results hold counts only."""
