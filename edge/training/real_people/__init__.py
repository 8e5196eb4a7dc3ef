"""Adapts the body net, which is first trained on renders, to photos of real people."""
