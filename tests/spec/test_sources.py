"""The files that references name. These tests only convert text, and open no share."""

from pathlib import PureWindowsPath
from urllib.parse import urljoin

import pytest

from pytest_lingtest.spec.sources import file_path

ON_A_SHARE = "file://files/team/api/openapi.yaml"  # what pathlib makes of \\files\team\api\openapi.yaml


@pytest.mark.parametrize(
    ("reference", "path"),
    [
        ("note.yaml", r"\\files\team\api\note.yaml"),
        ("../shared%20parts/note.yaml", r"\\files\team\shared parts\note.yaml"),
        ("file://FILES/team/note.yaml", r"\\files\team\note.yaml"),
    ],
)
def test_a_spec_on_a_share_refers_to_files_of_its_server(reference, path):
    assert PureWindowsPath(file_path(urljoin(ON_A_SHARE, reference), ON_A_SHARE)) == PureWindowsPath(path)


@pytest.mark.parametrize("root", [ON_A_SHARE, "file:///C:/api/openapi.yaml", "https://other/openapi.yaml"])
@pytest.mark.parametrize(
    "uri", ["file://other/team/a.yaml", "file:////other/team/a.yaml", "file:///%5Cother/team/a.yaml", "ftp://files/a"]
)
def test_no_other_server_is_named(root, uri):
    assert file_path(uri, root) is None
