"""The plan format, its executor, the monitor, links, the station and its journal."""
