"""Sources that deliver in their own time, and can fail and come back: cameras, streams, pipes and watched folders."""
