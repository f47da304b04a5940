"""The local ranker: boosted trees predict reuse, and coverage chooses what stays.

A request goes through `_items`, `_features`, `_model` and `_ranking`, in that order. `_training`
and `_export` make a new model. `provider` is the entry point.
"""
