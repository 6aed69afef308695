"""The world around a node: signals, radios, batteries, clocks and faults."""
