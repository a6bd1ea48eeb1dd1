"""The process in which a Python hook runs. It imports only the standard library, and little of that."""
