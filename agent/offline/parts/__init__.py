"""Keypoint files, model files and pictures for the part detector."""
