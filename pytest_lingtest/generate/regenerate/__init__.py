"""Updates case files from a spec, and keeps what people and calibration wrote."""

from pytest_lingtest.generate.regenerate.layout import Layout
from pytest_lingtest.generate.regenerate.merge import Changes
from pytest_lingtest.generate.regenerate.update import new_case_file, regenerate, update_derived_cases

__all__ = ["Changes", "Layout", "new_case_file", "regenerate", "update_derived_cases"]
