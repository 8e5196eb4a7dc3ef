"""Closed-loop episodes in simulated time: `yonder simulate`."""
