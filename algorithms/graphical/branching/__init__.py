"""Depth-first branch and bound, with dual ascent at every node."""
