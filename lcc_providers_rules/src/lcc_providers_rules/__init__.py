"""Providers that need no model: rules, mechanical, bm25, recency and random."""
