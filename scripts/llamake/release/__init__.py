"""The release tree: helpers, manifest, installer and publishing."""
