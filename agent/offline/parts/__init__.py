"""Keypoint files, pictures and scores for the part detector."""
