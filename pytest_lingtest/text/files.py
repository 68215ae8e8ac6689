"""Text files: read in the common encodings, and written atomically."""

import contextlib
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pytest_lingtest.errors import InputError, LimitError, SafetyError
from pytest_lingtest.text.access import access_policy
from pytest_lingtest.text.limits import ReadLimits


def read_text(path: Path, limits: ReadLimits | None = None) -> str:
    """A file's text, whatever its encoding, with "\\n" line ends."""
    return decode_text(read_bytes(path, limits), path)


def read_bytes(path: Path, limits: ReadLimits | None = None) -> bytes:
    limits = limits or ReadLimits()
    access_policy.get().before_read(Path(path))
    megabytes = limits.max_file_mb
    max_bytes = int(megabytes * 2**20)
    try:
        with Path(path).open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            # A pipe has no size, so it is read up to the limit.
            data = b"" if size > max_bytes else stream.read(size or max_bytes + 1)
    except FileNotFoundError:
        raise InputError("no such file", where=path, remedy="Check the path.") from None
    except IsADirectoryError:
        raise InputError("this is a folder", where=path, remedy="Name a file.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', error)}", where=path) from None
    if max(size, len(data)) > max_bytes:
        raise LimitError(f"the file is over {megabytes:g} MB", where=path, remedy="Raise max_file_mb to read it.")
    return data


def decode_text(data: bytes, where: object = None) -> str:
    """Text from UTF-8, UTF-16, UTF-32 or GB18030, with "\\n" line ends. Any other encoding is refused, not guessed."""
    # Not charset-normalizer: it misreads short UTF-16 and GB18030 files, and takes Western text for Chinese.
    encoding = _wide_encoding(data) or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        text = _decode_chinese(data) if encoding == "utf-8" else ""
        if not text:
            line = data.count(b"\n", 0, error.start) + 1
            problem = f"line {line} is not {encoding.upper()} text"
            raise InputError(problem, where=where, remedy="Save the file as UTF-8.") from None
    text = text.lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32 by the byte order mark, or UTF-16 by the zero bytes of its ASCII characters."""
    if (marked := json.detect_encoding(data)) in ("utf-16", "utf-32"):
        return marked
    # Without a mark, `json` looks at the first character only, and misses a text that starts in Chinese.
    even, odd = data[0:400:2].count(0), data[1:400:2].count(0)
    if max(even, odd) > len(data[:400]) / 8 + min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _decode_chinese(data: bytes) -> str:
    """The text as GB18030, if it reads as Chinese. Western text often decodes too, but into rare characters."""
    try:
        text = data.decode("gb18030")
    except UnicodeDecodeError:
        return ""
    non_ascii = "".join(character for character in text if not character.isascii())
    common = len(non_ascii.encode("gb2312", "ignore")) // 2
    return text if common >= 0.8 * len(non_ascii) else ""


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 with "\\n" line ends. After a kill or a full disk the file is the old one or the new one."""
    write_texts({Path(path): text})


def write_texts(texts: Mapping[Path, str]) -> None:
    """Write files that belong together: none is replaced until all of them are on the disk."""
    temporaries: dict[Path, Path] = {}
    try:
        for path, text in texts.items():
            with _writing(path):
                data = text.encode("utf-8", "backslashreplace")
                if path.exists() and not path.is_file():  # /dev/stdout and its like cannot be replaced
                    path.write_bytes(data)
                    continue
                target = path.resolve()
                temporaries[target] = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.tmp")
                _write_temporary(temporaries[target], data, target)
        for target, temporary in temporaries.items():
            with _writing(target):
                temporary.replace(target)
    finally:
        for temporary in temporaries.values():
            with contextlib.suppress(OSError):
                temporary.unlink()


def _write_temporary(temporary: Path, data: bytes, target: Path) -> None:
    temporary.parent.mkdir(parents=True, exist_ok=True)
    with temporary.open("xb") as stream:
        if target.exists():
            shutil.copymode(target, temporary)
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Check the path, its permissions and the free space; what was there is unchanged."
        raise InputError(f"cannot be written: {error.strerror}", where=path, remedy=remedy) from None


def refuse_overwrite(output: Path | str | None, inputs: Iterable[Path | str | None]) -> None:
    """Stop a command from writing over a file that it reads."""
    for source in inputs:
        with contextlib.suppress(OSError, ValueError):
            if output and source and Path(output).is_file() and Path(output).samefile(source):
                raise SafetyError("the output is also an input", where=output, remedy="Choose another output path.")


def relative_path(target: Path, folder: Path) -> str:
    """How a file in `folder` names `target`, the same on every system."""
    try:
        return Path(os.path.relpath(target.resolve(), folder.resolve())).as_posix()
    except ValueError:  # another drive
        return target.resolve().as_posix()
