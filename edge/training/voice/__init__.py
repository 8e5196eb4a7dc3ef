"""Trains the voice nets. Benchmarks reuse the modules that do not import PyTorch.

Audio is mono at `edge.voice.audio.SAMPLE_RATE_HZ`.
"""
