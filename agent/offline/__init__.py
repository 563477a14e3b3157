"""The tools that work on files. The daemon imports none of them."""
