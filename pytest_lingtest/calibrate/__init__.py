"""Calibration: fits generated requests to a development server, and never an expectation."""
