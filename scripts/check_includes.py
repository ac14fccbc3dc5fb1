#!/usr/bin/env python3
"""Checks that a directory of the given source tree includes only from itself and from the layers below it."""
import re
import sys
from pathlib import Path
from typing import Iterator

LAYERS = ["include", "base", "model", "targets", "corpus_tools", "oracle", "learner", "plugin", "engine",
          "cli"]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^/">]+)/')


def violations(root: Path) -> Iterator[str]:
    for rank, layer in enumerate(LAYERS):
        forbidden = LAYERS[rank + 1:] + ["tests", "bench", ".."]
        for path in sorted((root / layer).rglob("*.[ch]")):
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                match = INCLUDE.match(line)
                if match and match[1] in forbidden:
                    yield f"{path}:{number}: {layer}/ may not include from {match[1]}/"


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1], "model").is_dir():
        sys.exit("usage: check_includes.py SOURCE_TREE")
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or 0)
