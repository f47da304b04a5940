"""Measure and evaluate passes without storing anything."""
