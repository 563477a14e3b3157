"""Robust PCA of a matrix with one row for each frame (Sobral 2017, chapter 4)."""
