"""featcode and unzstd, which the installer runs: built from our sources, or fetched."""
