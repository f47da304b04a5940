"""Message arrays of the model APIs."""
