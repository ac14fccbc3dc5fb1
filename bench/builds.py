"""Builds the targets and the peer fuzzers, cached by the hashes of their source and of the toolchain."""
import hashlib
import os
import shutil
from pathlib import Path
from typing import Iterable

from watch import BenchError, run_tool

SOURCE_TREE = Path(__file__).resolve().parent.parent
COMPILER = os.environ.get("GREYSTATE_CLANG") or "clang-22"
PEER_FLAGS = {"libfuzzer": ["-fsanitize=fuzzer", "-fno-sanitize-coverage=inline-8bit-counters,pc-table,"
                            "trace-cmp,indirect-calls,stack-depth"],
              "afl": ["/usr/lib/afl/libAFLDriver.a", "/usr/lib/afl/afl-compiler-rt.o"]}


def hash_files(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths if path.is_file())).hexdigest()[:12]


class Builds:
    def __init__(self, prefix: Path, cache_directory: Path) -> None:
        self.prefix, self.cache_directory = prefix.resolve(), cache_directory.resolve()
        self.greystate = self.prefix / "bin/greystate"
        if not self.greystate.is_file():
            raise BenchError(f"there is no {self.greystate}; build it, or name its tree with --build")
        # Covers the compiler, the libraries linked into a target, and the sources that select the flags.
        self.toolchain_hash = hash_files(sorted([*(self.prefix / "lib/greystate").iterdir(),
                                                 Path(shutil.which(COMPILER) or COMPILER),
                                                 SOURCE_TREE / "plugin/driver_linker.c",
                                                 *SOURCE_TREE.glob("targets/**/*.c")]))
        self.version = hash_files([self.greystate])
        self.cache_directory.mkdir(parents=True, exist_ok=True)

    def build_target(self, source: Path, force_rebuild: bool, trace_comparisons: bool = False) -> Path:
        variant = "-cmp" if trace_comparisons else ""
        target_directory = (self.cache_directory
                            / f"{source.stem}{variant}-{hash_files([source])}-{self.toolchain_hash}")
        if force_rebuild or not (target_directory / "target.json").exists():
            shutil.rmtree(target_directory, ignore_errors=True)
            flags = ["--", "-fsanitize-coverage=trace-cmp"] if trace_comparisons else []
            run_tool(self.greystate, "build", source, "-o", target_directory, *flags)
        return target_directory

    def build_peer(self, fuzzer: str) -> Path:
        source = SOURCE_TREE / "bench/peer.c"
        program = self.cache_directory / f"peer-{fuzzer}-{hash_files([source])}-{self.toolchain_hash}"
        if not program.exists():
            run_tool(COMPILER, "-std=gnu23", "-O2", "-rdynamic", "-I", SOURCE_TREE,
                     "-I", SOURCE_TREE / "include", source, self.prefix / "lib/greystate/libhost.a",
                     *PEER_FLAGS[fuzzer], "-lm", "-o", program)
        return program
