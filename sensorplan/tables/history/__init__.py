"""Logs of readings, in any common layout, as one `History`."""
