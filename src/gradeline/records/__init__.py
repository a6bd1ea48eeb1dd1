"""What is kept on disk, and how it is read and written."""
