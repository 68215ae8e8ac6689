"""A folder of files that a command writes anew each time, and in which a person's changes are not overwritten."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from pytest_lingtest.errors import SafetyError
from pytest_lingtest.text.files import read_text, write_texts
from pytest_lingtest.text.limits import ReadLimits


def write_folder(
    files: Mapping[str, str], folder: Path, manifest_name: str, limits: ReadLimits, *, force: bool
) -> None:
    """A file that the manifest lists is replaced or removed, unless a person has changed it."""
    manifest = folder / manifest_name
    lines = read_text(manifest, limits).splitlines() if manifest.is_file() else []
    listed = (line.partition(" ") for line in lines)
    earlier = {name: digest for digest, _, name in listed if (folder / name).resolve().is_relative_to(folder.resolve())}
    on_disk = (name for name in (*files, *earlier) if (folder / name).is_file())
    present = {name: _digest(read_text(folder / name, limits)) for name in on_disk}
    untouched = {name for name, digest in present.items() if digest == earlier.get(name)}
    edited = [name for name in files if name in present.keys() - untouched and present[name] != _digest(files[name])]
    if edited and not force:
        problem = f"{', '.join(edited)} would be replaced, and a person has written or changed it"
        raise SafetyError(problem, where=folder, remedy="Choose another folder, or add --force.")
    texts = {folder / name: text for name, text in files.items()}
    write_texts(texts | {manifest: "".join(f"{_digest(text)} {name}\n" for name, text in sorted(files.items()))})
    for name in untouched - files.keys():
        (folder / name).unlink()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]
