"""Rooms and people. Lengths are in meters in the world frame: x and y on the floor, and z up."""
