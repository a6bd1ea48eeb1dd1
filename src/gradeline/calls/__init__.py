"""The one path for every paid call: it owns the store, retries, concurrency, cost and progress."""
