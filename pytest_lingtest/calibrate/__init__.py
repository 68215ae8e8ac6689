"""Calibration: fits generated requests to a development server, and never an expectation."""

from pytest_lingtest.calibrate.results import Status
from pytest_lingtest.calibrate.session import Calibration, Session

__all__ = ["Calibration", "Session", "Status"]
