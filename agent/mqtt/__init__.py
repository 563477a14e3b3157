"""Topics, payloads and their way to a broker. Import the modules singly: some load large libraries."""
