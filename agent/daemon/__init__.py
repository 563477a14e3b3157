"""One worker for each camera, reloads, commands and systemd: the clocks that the pipeline does without."""
