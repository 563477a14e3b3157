"""Best-first search with a tree bound (Kappes 2011, section 4.2.5)."""
