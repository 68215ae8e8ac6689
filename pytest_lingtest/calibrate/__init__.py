"""Calibration: fits generated requests to a development server, and learns how that server behaves."""

from pytest_lingtest.calibrate.behaviour import LearningLimits, Learnt, Suspicion
from pytest_lingtest.calibrate.entries import is_changeable, is_learnt
from pytest_lingtest.calibrate.results import Status
from pytest_lingtest.calibrate.session import Calibration, Session

__all__ = ["Calibration", "LearningLimits", "Learnt", "Session", "Status", "Suspicion", "is_changeable", "is_learnt"]
