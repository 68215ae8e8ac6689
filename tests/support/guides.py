"""Follows a page of the manual. As a script, it follows the page that it is given in the working folder.

`sh` blocks are run, and must succeed unless they are `sh fails`. Another block may name a file that it `writes`,
`extends`, `shows` or, as a diff, `edits`.
"""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt


def follow(page, folder, run, set_variable):
    """`run` takes a command's words, and gives its exit code."""
    for block in (token for token in MarkdownIt().parse(page.read_text("utf-8")) if token.type == "fence"):
        language, _, action = block.info.partition(" ")
        if language == "sh":
            for words in map(shlex.split, block.content.splitlines()):
                if words[0] == "export":
                    set_variable(*words[1].split("="))
                else:
                    assert run(words) == (1 if action == "fails" else 0), words
        elif action:
            verb, name = action.split("=")
            _apply(verb, folder / name, block.content)


def _apply(verb, path, text):
    if verb == "shows":
        assert path.read_text() == text
        return
    if verb == "extends":
        text = f"{path.read_text()}\n\n{text}"
    elif verb == "edits":
        old, new = ("".join(line[1:] for line in text.splitlines(True) if line[0] == sign) for sign in "-+")
        assert old in path.read_text()
        text = path.read_text().replace(old, new)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


if __name__ == "__main__":
    follow(Path(sys.argv[1]), Path(), subprocess.call, os.environ.__setitem__)
