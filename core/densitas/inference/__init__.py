"""What is asked of a density, each written once over its primitives."""
