"""Folding: old calls, bulk and messages leave whole, and a note stands in their place."""
