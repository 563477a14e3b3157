"""Matrix completion. Each solver takes (frames, values) data and a mask of the entries that are known."""
