"""The client, the publisher and the embedded broker. Import the modules singly: some load large libraries."""
