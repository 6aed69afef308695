"""The unattended station: its schedule, its journal, and the orders that it takes."""
