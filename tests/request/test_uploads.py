"""An upload is a small, real file of the type that is asked for."""

import base64
import csv
import gzip
import io
import json
import tarfile
import wave
import zipfile
from xml.etree import ElementTree

import pytest
import yaml

from pytest_lingtest.cases.steps import Step
from pytest_lingtest.request.render import read, render
from tests.support.small_specs import content, spec_with
from tests.support.wire import FILE, MULTIPART, TEXT, having, list_of, parts_of, sent

STREAM = {"type": "object", "format": "file"}
OFFICE = "application/vnd.openxmlformats-officedocument"


def in_zip(data):
    return zipfile.ZipFile(io.BytesIO(data)).namelist()


def in_tar(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return archive.getnames()


def has_its_table(pdf):
    return pdf.startswith(b"%PDF-") and pdf[int(pdf.split()[-2]) :].startswith(b"xref")


CHECKS = {
    "image/png": lambda data: data.startswith(b"\x89PNG\r\n"),
    "image/jpeg": lambda data: data.startswith(b"\xff\xd8\xff\xe0") and data.endswith(b"\xff\xd9"),
    "image/gif": lambda data: data.startswith(b"GIF89a") and data.endswith(b";"),
    "image/webp": lambda data: data[8:16] == b"WEBPVP8L" and data[4] == len(data) - 8,
    "image/bmp": lambda data: data[:2] == b"BM" and data[2] == len(data),
    "image/tiff": lambda data: data.startswith(b"II*\0"),
    "image/vnd.microsoft.icon": lambda data: data.startswith(b"\0\0\1\0"),
    "image/svg+xml": lambda data: ElementTree.fromstring(data).tag == "{http://www.w3.org/2000/svg}svg",
    "audio/x-wav": lambda data: wave.Wave_read(io.BytesIO(data)).getnframes() > 0,
    "audio/mpeg": lambda data: data.startswith(b"\xff\xf3"),
    "video/mp4": lambda data: data[4:8] == b"ftyp" and b"avcC" in data,
    "application/pdf": has_its_table,
    "application/zip": lambda data: in_zip(data) == ["example.txt"],
    f"{OFFICE}.wordprocessingml.document": lambda data: "word/document.xml" in in_zip(data),
    f"{OFFICE}.spreadsheetml.sheet": lambda data: "xl/workbook.xml" in in_zip(data),
    "application/x-gzip": lambda data: gzip.decompress(data) == b"example\n",
    "application/x-tar": lambda data: in_tar(data) == ["example.txt"],
    "text/csv": lambda data: [*csv.DictReader(io.StringIO(data.decode()))] == [{"name": "example", "value": "1"}],
    "application/xml": lambda data: ElementTree.fromstring(data).tag == "example",
    "application/x-yaml": lambda data: yaml.safe_load(data) == {"name": "example"},
    "application/json": lambda data: json.loads(data) == {"name": "example"},
}


def part_for(schema, name="file", version="3.1.0", **encoding):
    body = content(having(**{name: schema}), MULTIPART, encoding={name: encoding})
    (part,) = parts_of(sent({"requestBody": body}, version=version))
    return part


@pytest.mark.parametrize("media_type", CHECKS)
def test_a_part_of_the_declared_type(media_type):
    parts = [
        part_for(schema, contentType=media_type) for schema in (FILE, list_of(FILE), {"allOf": [FILE]}, {}, STREAM)
    ]
    for part in (*parts, part_for(FILE | {"contentMediaType": media_type})):
        assert part.get_content_type() == media_type
        assert part.get_filename().startswith("example.")
        assert CHECKS[media_type](part.get_payload(decode=True))


@pytest.mark.parametrize("media_type", CHECKS)
@pytest.mark.parametrize("described", [{"schema": FILE}, {"schema": FILE, "example": "upload.dat"}])
def test_a_raw_body_of_the_declared_type(media_type, described):
    request = sent({"requestBody": {"content": {media_type: described}}})
    assert request.headers["Content-Type"] == media_type
    assert CHECKS[media_type](request.content)


@pytest.mark.parametrize(
    ("name", "description", "declared", "filename"),
    [
        ("pdfFile", "", None, "example.pdf"),
        ("file", "A CSV file of contacts, not JSON", None, "example.csv"),
        ("photo", "Must be a JPEG.", None, "example.jpg"),
        ("bundle", "A ZIP archive of images", "application/octet-stream", "example.zip"),
        ("file", "The source as .tar.gz", None, "example.tar.gz"),
        ("voice", "", None, "example.wav"),
        ("file", "An MP3", "audio/*", "example.mp3"),
        ("logo", "An SVG", "image/*", "example.svg"),
        ("file", "A GIF", "image/png, image/gif", "example.gif"),
        ("photo", "", "application/pdf", "example.pdf"),
        ("file", "", "video/webm, image/jpeg", "example.jpg"),
        ("profile", "Sorted by zip code", None, "example.txt"),
    ],
)
def test_a_name_or_a_description_asks_for_a_type(name, description, declared, filename):
    assert part_for(FILE | {"description": description}, name, contentType=declared).get_filename() == filename


def test_a_swagger_file_goes_by_its_description():
    field = {"name": "file", "in": "formData", "type": "file", "description": "a tarball"}
    (part,) = parts_of(sent({"parameters": [field]}, version="2.0"))
    assert in_tar(gzip.decompress(part.get_payload(decode=True))) == ["example.txt"]


@pytest.mark.parametrize(("declared", "label"), [("application/octet-stream",) * 2, ("*/*", "application/pdf")])
def test_a_raw_body_goes_by_its_description(declared, label):
    request = sent({"requestBody": content(FILE, declared) | {"description": "The signed PDF"}})
    assert (request.headers["Content-Type"], has_its_table(request.content)) == (label, True)


@pytest.mark.parametrize(
    "described", [{}, {"schema": {"type": "object"}}, {"schema": STREAM}, {"schema": TEXT | {"format": "byte"}}]
)
@pytest.mark.parametrize("media_type", ["image/png", "image/*"])
def test_a_raw_body_that_is_not_called_binary(media_type, described):
    assert CHECKS["image/png"](sent({"requestBody": {"content": {media_type: described}}}).content)


def test_a_form_that_is_described_by_its_file_alone():
    (part,) = parts_of(sent({"requestBody": content(FILE, MULTIPART)}, "POST /avatar"))
    assert part["Content-Disposition"] == 'form-data; name="file"; filename="example.png"'


def test_an_example_of_a_text_file_is_kept():
    assert part_for(FILE | {"example": "a,b\n1,2"}, contentType="text/csv").get_payload() == "a,b\n1,2"


def test_a_file_in_base64_stays_text():
    encoded = TEXT | {"format": "byte"}
    assert CHECKS["image/gif"](base64.b64decode(part_for(encoded, contentType="image/gif").get_payload()))
    body = json.loads(sent({"requestBody": content(having(avatar=encoded))}).content)
    assert CHECKS["image/png"](base64.b64decode(body["avatar"]))


@pytest.mark.parametrize(
    "keys",
    [
        {"content_type": "image/png", "raw": {"base64": "AAE="}},
        {"multipart": {"file": [{"filename": "a", "base64": "AAE="}, {"filename": "a", "text": "text"}]}},
        {"multipart": {"file": {"filename": "a.json", "headers": {"X-A": 1}, "json": [1]}}},
    ],
)
def test_a_file_that_a_person_wrote_survives(keys):
    spec = spec_with({"requestBody": content(having(file=FILE), MULTIPART)})
    step = {"operation": "POST /things", "method": "POST", "path": "/things"} | keys
    assert render(read(Step.model_validate(step), spec.operations[0], spec)) == step
