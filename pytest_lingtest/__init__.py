"""API tests from specs, as case files that pytest collects."""
