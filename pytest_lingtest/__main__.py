"""`python -m pytest_lingtest`, for where the `lingtest` script is not on the path, or is another package's."""

from pytest_lingtest.cli.main import main

raise SystemExit(main())
