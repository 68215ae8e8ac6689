"""Learns how a server behaves: tries each likely rule on it, and writes those that hold as cases."""

from pytest_lingtest.calibrate.behaviour.learning import LearningLimits, Learnt, learn
from pytest_lingtest.calibrate.behaviour.probes import Suspicion

__all__ = ["LearningLimits", "Learnt", "Suspicion", "learn"]
