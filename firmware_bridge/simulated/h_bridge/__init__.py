"""Simulated bases whose H-bridges the host drives itself, through GPIO pins or a PCA9685."""
