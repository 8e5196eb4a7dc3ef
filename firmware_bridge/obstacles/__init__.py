"""The obstacle grid, and path search among its cells."""
