"""What makes what: resources, their keys and their cleanups, worked out from a spec alone."""
