"""Calibration: fits generated requests to a development server, and learns how that server behaves."""

from pytest_lingtest.calibrate.behaviour import LearningLimits, Learnt, Suspicion
from pytest_lingtest.calibrate.blockers import Blocker
from pytest_lingtest.calibrate.entries import is_changeable, is_learnt
from pytest_lingtest.calibrate.memory import Memory, Settled
from pytest_lingtest.calibrate.results import WORKING, Status
from pytest_lingtest.calibrate.session import Calibration, Session

__all__ = ["WORKING", "Blocker", "Calibration", "LearningLimits", "Learnt", "Memory", "Session", "Settled", "Status"]
__all__ += ["Suspicion", "is_changeable", "is_learnt"]
