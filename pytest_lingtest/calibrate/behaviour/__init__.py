"""Learns how a server behaves: tries each likely rule on it, and writes those that hold as cases."""

from pytest_lingtest.calibrate.behaviour.learning import LearningLimits, Learnt, learn
from pytest_lingtest.calibrate.behaviour.probes import Prober, Suspicion
from pytest_lingtest.calibrate.behaviour.room import amounts_for_room

__all__ = ["LearningLimits", "Learnt", "Prober", "Suspicion", "amounts_for_room", "learn"]
