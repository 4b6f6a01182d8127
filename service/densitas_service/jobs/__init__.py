"""Fits as durable DBOS jobs, each run in a process of its own."""
