"""The page on which people label outputs."""
