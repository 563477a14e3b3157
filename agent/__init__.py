"""Everything that touches the world: cameras, files, MQTT and the command line."""
