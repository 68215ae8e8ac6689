"""Work against a live development server: calibration and exploration."""
