"""Time and memory of every command and Python entry point, on generated inputs, small and large."""
