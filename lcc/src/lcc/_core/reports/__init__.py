"""The typed results of a pass, a measurement and an evaluation."""
