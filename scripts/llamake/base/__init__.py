"""Files, processes, documents and errors: what every other layer uses."""
