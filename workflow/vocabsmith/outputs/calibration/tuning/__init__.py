"""The fitting that calibration does. Every module here needs torch."""
