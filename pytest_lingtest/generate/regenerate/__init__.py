"""Updates case files from a spec, and keeps what people and calibration wrote."""

from pytest_lingtest.generate.regenerate.changes import Changes
from pytest_lingtest.generate.regenerate.layout import Layout
from pytest_lingtest.generate.regenerate.update import (
    new_case_file,
    recognise_unedited,
    regenerate,
    update_derived_cases,
)

__all__ = ["Changes", "Layout", "new_case_file", "recognise_unedited", "regenerate", "update_derived_cases"]
