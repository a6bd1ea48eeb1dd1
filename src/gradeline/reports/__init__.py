"""What people read. Users' text stays text in all of it."""
