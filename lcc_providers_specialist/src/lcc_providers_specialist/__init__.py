"""The local ranker: boosted trees predict reuse, and coverage chooses what stays."""
