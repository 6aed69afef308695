"""The files that go onto a MicroPython board."""
