"""A suite on disk: its root, params, result files and revisions."""
