"""What makes a raw sample fit to use: its time step, its units, and whether it can be believed."""
