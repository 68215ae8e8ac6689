"""`python -m pytest_lingtest.cli`, the released spelling of `python -m pytest_lingtest`."""

from pytest_lingtest.cli.main import main

raise SystemExit(main())
