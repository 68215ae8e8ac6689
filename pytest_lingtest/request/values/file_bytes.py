"""The smallest real file of each binary format. Nothing is compressed, so the bytes do not depend on the zlib build."""

import io
import struct
import zlib
from base64 import b64decode
from collections.abc import Mapping

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR42mNgAAAAAgAB5Sfe/AAAAABJRU5ErkJggg=="
"""A PNG of one pixel, in base64."""

_TEXT = b"example\n"
_OFFICE = "http://schemas.openxmlformats.org"


def png() -> bytes:
    return b64decode(PIXEL)


def jpeg() -> bytes:
    """One grey block. Each Huffman table has the single code 0: "no difference", and "end of block"."""
    one_code = b"\x01" + bytes(16)
    segments = [
        (0xE0, b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0"),
        (0xDB, b"\0" + b"\x01" * 64),
        (0xC0, struct.pack(">BHH", 8, 1, 1) + b"\x01\x01\x11\0"),
        (0xC4, b"\x00" + one_code + b"\x10" + one_code),
        (0xDA, b"\x01\x01\0\0\x3f\0"),
    ]
    head = b"".join(struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data for marker, data in segments)
    return b"\xff\xd8" + head + b"\x3f\xff\xd9"


def gif() -> bytes:
    screen, palette = struct.pack("<HHBBB", 1, 1, 0x80, 0, 0), b"\0\0\0\xff\xff\xff"
    return b"GIF89a" + screen + palette + b"," + struct.pack("<4HB", 0, 0, 1, 1, 0) + b"\x02\x02\x44\x01\0;"


def webp() -> bytes:
    """Lossless. After the size come three unset flags, and a code of one symbol for each channel and for distances."""
    zero, opaque = "1000", "101" + "1" * 8
    bits = "0" * 32 + "000" + zero * 3 + opaque + zero
    return _riff(b"WEBP", {b"VP8L": b"\x2f" + int(bits[::-1], 2).to_bytes(11, "little")})


def bmp() -> bytes:
    return b"BM" + struct.pack("<3I", 58, 0, 54) + struct.pack("<3I2H6I", 40, 1, 1, 1, 24, 0, 4, 0, 0, 0, 0) + bytes(4)


def tiff() -> bytes:
    """The pixel is at offset 8, ahead of the directory."""
    tags = {256: 1, 257: 1, 258: 8, 259: 1, 262: 1, 273: 8, 278: 1, 279: 1}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<IHH", 10, 0, len(tags)) + entries + bytes(4)


def ico() -> bytes:
    return struct.pack("<3H4B2H2I", 0, 1, 1, 1, 1, 0, 0, 1, 8, len(png()), 22) + png()


def wav() -> bytes:
    """A hundredth of a second of silence."""
    return _riff(b"WAVE", {b"fmt ": struct.pack("<HHIIHH", 1, 1, 8000, 16000, 2, 16), b"data": bytes(160)})


def mp3() -> bytes:
    """Silent frames of MPEG-2 Layer III: mono, 8 kbit/s, 24 kHz."""
    return (b"\xff\xf3\x14\xc0" + bytes(20)) * 12


def mp4() -> bytes:
    """One grey H.264 frame of 16 by 16 pixels: a single macroblock with no residual, shown for a second."""
    sps, pps, frame = bytes.fromhex("6742000addc4"), bytes.fromhex("68ce3880"), bytes.fromhex("65888493c0")
    head = _box("ftyp", b"isom", bytes(4), b"isomavc1mp41")
    sample = struct.pack(">I", len(frame)) + frame
    codec = _box("avcC", b"\1", sps[1:4], b"\xff\xe1", struct.pack(">H", len(sps)), sps, b"\1\0\4", pps)
    picture = struct.pack(">6xH16xHHII4xH32xHh", 1, 16, 16, 72 << 16, 72 << 16, 1, 24, -1)
    tables = [
        _box("stsd", _numbers(0, 1), _box("avc1", picture, codec)),
        _box("stts", _numbers(0, 1, 1, 1)),
        _box("stsc", _numbers(0, 1, 1, 1, 1)),
        _box("stsz", _numbers(0, len(sample), 1)),
        _box("stco", _numbers(0, 1, len(head) + 8)),
    ]
    location = _box("dinf", _box("dref", _numbers(0, 1), _box("url ", _numbers(1))))
    media = [
        _box("mdhd", _numbers(0, 0, 0, 1, 1, 0x55C40000)),
        _box("hdlr", bytes(8), b"vide", bytes(13)),
        _box("minf", _box("vmhd", _numbers(1, 0, 0)), location, _box("stbl", *tables)),
    ]
    matrix = _numbers(1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
    track = _box("tkhd", _numbers(3, 0, 0, 1, 0, 1, 0, 0, 0, 0), matrix, _numbers(16 << 16, 16 << 16))
    movie = _box("mvhd", _numbers(0, 0, 0, 1, 1, 1 << 16, 1 << 24, 0, 0), matrix, bytes(24), _numbers(2))
    return head + _box("mdat", sample) + _box("moov", movie, _box("trak", track, _box("mdia", *media)))


def _box(kind: str, *contents: bytes) -> bytes:
    return _numbers(8 + sum(map(len, contents))) + kind.encode() + b"".join(contents)


def _numbers(*values: int) -> bytes:
    return struct.pack(f">{len(values)}I", *values)


def _riff(form: bytes, chunks: Mapping[bytes, bytes]) -> bytes:
    body = form + b"".join(name + struct.pack("<I", len(data)) + data for name, data in chunks.items())
    return b"RIFF" + struct.pack("<I", len(body)) + body


def pdf() -> bytes:
    """One empty page."""
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 72 72]/Resources<<>>>>",
    ]
    text, table, size = "%PDF-1.4\n", "0000000000 65535 f \n", len(objects) + 1
    for number, content in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n"
    return f"{text}xref\n0 {size}\n{table}{trailer}".encode()


def gzip(data: bytes = _TEXT) -> bytes:
    """The gzip module writes a header that differs between systems and between versions of Python."""
    block = struct.pack("<BHH", 1, len(data), len(data) ^ 0xFFFF) + data
    return b"\x1f\x8b\x08" + bytes(6) + b"\xff" + block + struct.pack("<II", zlib.crc32(data), len(data))


def tar() -> bytes:
    import tarfile

    member = tarfile.TarInfo("example.txt")
    member.size = len(_TEXT)
    return member.tobuf(tarfile.USTAR_FORMAT) + _TEXT.ljust(3 * tarfile.BLOCKSIZE, b"\0")


def tar_gz() -> bytes:
    return gzip(tar())


def zip_archive(files: Mapping[str, str] | None = None) -> bytes:
    import zipfile

    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in (files or {"example.txt": _TEXT.decode()}).items():
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = 3, 0o644 << 16  # as on Unix, wherever it is made
            archive.writestr(member, text)
    return buffer.getvalue()


def docx() -> bytes:
    document = f'<w:document xmlns:w="{_OFFICE}/wordprocessingml/2006/main"><w:body><w:p/></w:body></w:document>'
    return _office({"word/document.xml": ("wordprocessingml.document.main", document)}, {})


def xlsx() -> bytes:
    names = f'xmlns="{_OFFICE}/spreadsheetml/2006/main" xmlns:r="{_OFFICE}/officeDocument/2006/relationships"'
    book = f'<workbook {names}><sheets><sheet name="example" sheetId="1" r:id="r1"/></sheets></workbook>'
    parts = {
        "xl/workbook.xml": ("spreadsheetml.sheet.main", book),
        "xl/sheet.xml": ("spreadsheetml.worksheet", f"<worksheet {names}><sheetData/></worksheet>"),
    }
    return _office(parts, {"xl/_rels/workbook.xml.rels": _relationship("worksheet", "sheet.xml")})


def _office(parts: Mapping[str, tuple[str, str]], others: Mapping[str, str]) -> bytes:
    """`parts` has each one's type and text, the main part first."""
    types = '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    for name, (kind, _) in parts.items():
        types += (
            f'<Override PartName="/{name}" ContentType="application/vnd.openxmlformats-officedocument.{kind}+xml"/>'
        )
    package = {
        "[Content_Types].xml": f'<Types xmlns="{_OFFICE}/package/2006/content-types">{types}</Types>',
        "_rels/.rels": _relationship("officeDocument", next(iter(parts))),
    }
    return zip_archive({**package, **{name: text for name, (_, text) in parts.items()}, **others})


def _relationship(kind: str, target: str) -> str:
    one = f'<Relationship Id="r1" Type="{_OFFICE}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{one}</Relationships>'
