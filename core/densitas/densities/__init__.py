"""Fitted densities. Each is immutable, and supplies the primitives of `Density`."""
