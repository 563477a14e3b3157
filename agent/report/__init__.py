"""From observations to messages, pictures and Home Assistant's entities."""
