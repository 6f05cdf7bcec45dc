"""All that is particular to each backend, one module apiece."""
