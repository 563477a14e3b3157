"""Video files, through PyAV, including damaged ones."""
