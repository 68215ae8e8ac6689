"""Show a case that could not be judged as an `<error>` in the file of `--junitxml`.

pytest writes `<failure>` for whatever a test's call raises, and has no hook to change that. Raising in teardown would
give `<error>`, but the call would then be reported as passed. So the finished file is corrected.
"""

from contextlib import suppress
from os.path import expanduser, expandvars
from xml.etree import ElementTree

import pytest

from pytest_lingtest.plugin.verdicts import ERROR_PROPERTY


def mark_errors(config: pytest.Config) -> None:
    """Call it after pytest has written the file."""
    path = config.invocation_params.dir / expanduser(expandvars(config.getoption("xmlpath")))  # noqa: PTH111
    if not path.is_file():  # such as a pipe
        return
    with suppress(ElementTree.ParseError):  # /dev/stdout, redirected to a file, holds other text too
        document = ElementTree.parse(path)
        for suite in document.iter("testsuite"):
            _mark_errors_in(suite)
        document.write(path, encoding="utf-8", xml_declaration=True)


def _mark_errors_in(suite: ElementTree.Element) -> None:
    name, value = ERROR_PROPERTY
    failures = suite.findall(f"testcase/properties/property[@name='{name}'][@value='{value}']/../../failure")
    for failure in failures:
        failure.tag = "error"
    suite.set("failures", str(int(suite.attrib["failures"]) - len(failures)))
    suite.set("errors", str(int(suite.attrib["errors"]) + len(failures)))
