"""Solvers that come down to minimum cuts."""
