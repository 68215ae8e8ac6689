import errno
import os
import subprocess
import sys

import charset_normalizer
import pytest

from pytest_lingtest.config.limits import Limits
from pytest_lingtest.errors import InputError, LimitError, SafetyError
from pytest_lingtest.text.files import decode_text, read_text, refuse_overwrite, write_text, write_texts

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and devices")


TEXTS = [
    "{}",
    '{"a": "用户"}',
    "# 登录\n用户可以创建订单。\n- id: 1\n",
    "用户\n- a: 1\n- b: 2\n",
    "a = 1\n" * 500 + "# 订单",
]
UNICODE = ["utf-8", "utf-16-le", "utf-16-be"]


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=["lf", "crlf", "cr"])
@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        *(("", name) for name in [*UNICODE, "gbk", "gb18030"]),
        *(("\ufeff", name) for name in [*UNICODE, "utf-32-le", "utf-32-be"]),
    ],
)
def test_each_encoding_gives_the_same_text(text, line_end, bom, encoding):
    assert decode_text((bom + text.replace("\n", line_end)).encode(encoding)) == text


def test_charset_normalizer_cannot_replace_our_decoding():
    """Once this fails, try the library again."""
    ours = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030"]
    for text, encoding in [("{}", "utf-16-le"), ("a\nélève", "cp1252")]:
        guess = charset_normalizer.from_bytes(text.encode(encoding), cp_isolation=ours).best()
        assert guess is not None
        assert str(guess) != text


@pytest.mark.parametrize("text", ["a\nCafé crème", "a\nGröße ändern", "a\nélève"])
def test_a_western_code_page_is_refused_and_not_read_as_chinese(text):
    with pytest.raises(InputError, match=r"line 2 is not UTF-8 text\. Save the file as UTF-8"):
        decode_text(text.encode("cp1252"))


def test_what_cannot_be_read_says_why(tmp_path):
    with pytest.raises(InputError, match=r"none\.json: no such file"):
        read_text(tmp_path / "none.json")
    with pytest.raises(InputError, match="folder"):
        read_text(tmp_path)


def test_a_large_file_names_the_setting(tmp_path):
    (tmp_path / "big").write_bytes(b"x" * 2000)
    with pytest.raises(LimitError, match="max_file_mb"):
        read_text(tmp_path / "big", Limits(max_file_mb=0.001))


@posix
def test_an_endless_file_is_stopped_at_the_limit():
    with pytest.raises(LimitError):
        read_text("/dev/zero", Limits(max_file_mb=1))


def test_a_full_disk_leaves_every_old_file_whole(tmp_path, monkeypatch):
    paths = [tmp_path / "a", tmp_path / "b"]
    write_texts(dict.fromkeys(paths, "old"))
    room = iter([True, False])

    def fsync(_):
        if not next(room):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(InputError, match="b: cannot be written: No space left"):
        write_texts(dict.fromkeys(paths, "new"))
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(paths, "old")


def test_a_kill_during_a_write_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "cases.json"
    path.write_text("old")
    program = "import os, sys; from pytest_lingtest.text.files import write_text\n"
    program += "os.fsync = lambda _: os._exit(9); write_text(sys.argv[1], 'new')"
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == 9
    assert (path.read_text(), list(tmp_path.glob("*.json"))) == ("old", [path])


@posix
def test_writing_keeps_links_and_modes(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_text(link, "新\n")
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (True, "新\n".encode(), 0o600)
    with pytest.raises(SafetyError, match="also an input"):
        refuse_overwrite(link, [None, "https://api.test/spec", real])
