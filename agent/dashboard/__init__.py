"""A web page for a whole fleet, which knows only what MQTT tells it. The daemon never imports this."""
