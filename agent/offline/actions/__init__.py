"""The files that `actions cluster` reads, and the picture that it draws."""
