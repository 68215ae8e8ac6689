from tests.support.calibrated import project  # noqa: F401
