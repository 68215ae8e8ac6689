"""Exploration: varies happy cases on a live server, to find crashes and breaches of the contract."""

from pytest_lingtest.explore.explorer import Explorer
from pytest_lingtest.explore.faults import Fault
from pytest_lingtest.explore.mutations import Mutator, describe

__all__ = ["Explorer", "Fault", "Mutator", "describe"]
