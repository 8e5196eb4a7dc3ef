"""A Raspberry Pi's GPIO pins, and the sensors that connect to them."""
