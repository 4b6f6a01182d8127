"""The densitas service: HTTP, jobs, storage, the command, the client and the console."""
