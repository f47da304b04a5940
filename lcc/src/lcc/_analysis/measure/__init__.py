"""`lcc measure-session`: the verdict, and what every local provider would save."""
