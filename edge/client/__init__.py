"""The Python client of a running service. docs/client.md describes it."""
