"""MQTT devices that people already own, read as nodes."""
