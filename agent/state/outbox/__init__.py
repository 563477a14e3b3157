"""Messages that wait for the broker, on disk."""
