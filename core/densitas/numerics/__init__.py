"""Compiled loops and other numerical tools. They take and give plain arrays."""
