"""Fits the tracker's classifier on generated scenes."""
