"""Real links to nodes: an MQTT broker, or a serial port."""
