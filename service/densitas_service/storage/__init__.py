"""Where a deployment keeps things: a SQL database for records, and an object store for rows and artifacts."""
