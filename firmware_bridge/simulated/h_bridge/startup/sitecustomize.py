"""Python imports this at start-up in each process that is started while a DeviceServer runs."""

from firmware_bridge.simulated.h_bridge.libraries import install_libraries

install_libraries()
