"""Code that runs on a node, under MicroPython and in the emulator alike."""
