"""Simulated devices, and the demo that runs on them."""
