"""Scores models against labelled masks or intervals."""
