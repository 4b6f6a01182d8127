"""The whole of a fit: from a table and options, through checks and model selection, to a `Model`."""
