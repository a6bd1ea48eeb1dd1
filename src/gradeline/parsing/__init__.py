"""YAML, JSON and templates as people write them."""
