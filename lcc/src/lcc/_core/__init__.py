"""The model, stubs, text, tokens, errors and report types. It knows no plugin and no stash."""
