"""The daemon: one worker for each camera, and the clocks that the pipeline does without."""
