"""What users store, written down apart from the classes that use it, and its migrations."""
