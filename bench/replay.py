#!/usr/bin/env python3
"""Times `greystate replay` beside `afl-showmap -i` on one corpus of random words, and measures its memory."""
import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from builds import SOURCE_TREE, Builds
from tables import format_cell, format_table
from watch import BenchError

MAGIC = b"\xf7G1"


@dataclass
class Measurement:
    seconds: float
    peak_kilobytes: int
    stdout: str


def measure_command(directory: Path, *command: object) -> Measurement:
    """Runs command under GNU time, because a direct child would inherit this script's peak RSS."""
    usage_path = directory / "usage"
    start_time = time.monotonic()
    process = subprocess.run(["time", "-q", "-o", usage_path, "-f", "%M", *map(str, command)], cwd=directory,
                             capture_output=True, text=True, errors="replace")
    seconds = time.monotonic() - start_time
    if process.returncode not in (0, 2) or (process.returncode and command[0] != "afl-showmap"):
        raise BenchError(f"{command[0]} failed:\n{process.stdout}{process.stderr}")
    return Measurement(seconds, int(usage_path.read_text()), process.stdout)


def write_corpus(directory: Path, entry_count: int, mean_length: int) -> None:
    generator = random.Random(1)
    directory.mkdir()
    for index in range(entry_count):
        word = bytes(generator.randrange(128) for _ in range(generator.randint(1, 2 * mean_length - 1)))
        (directory / f"id:{index:06}").write_bytes(MAGIC + word)


def measure_replay(builds: Builds, target: Path, corpus: Path, entry_count: int) -> Measurement:
    measurement = measure_command(corpus.parent, builds.greystate, "replay", target, corpus, "--json")
    if json.loads(measurement.stdout)["entries"] != entry_count:
        raise BenchError("replay did not run every entry")
    return measurement


def measure_showmap(target: Path, corpus: Path, entry_count: int, *options: str) -> Measurement:
    """afl-showmap writes one map per entry, or one combined map if options contains -C."""
    with tempfile.TemporaryDirectory(dir=corpus.parent) as map_directory:
        measurement = measure_command(Path(map_directory), "afl-showmap", *options, "-i", corpus, "-o", "out",
                                      "--", target / "afl")
        is_complete = (f" {entry_count} input files" in measurement.stdout
                       or len(list(Path(map_directory).glob("out/*"))) == entry_count)
    if not is_complete:
        raise BenchError(f"afl-showmap did not run every entry:\n{measurement.stdout[-2000:]}")
    return measurement


def format_row(name: str, entry_count: int, measurements: list[Measurement]) -> list[str]:
    seconds = median(measurement.seconds for measurement in measurements)
    return [name, format_cell(entry_count), format_cell(seconds), format_cell(entry_count / seconds),
            format_cell(max(measurement.peak_kilobytes for measurement in measurements) / 1024)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="a harness or a RERS problem")
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--length", type=int, default=20, help="mean number of inputs in an entry")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--build", type=Path, default=SOURCE_TREE / "build")
    options = parser.parse_args()
    builds = Builds(options.build, options.build / "bench")
    target = builds.build_target(options.program, False)
    entry_count, small_entry_count = options.entries, max(options.entries // 10, 1)
    with tempfile.TemporaryDirectory() as temporary_directory:
        large_corpus, small_corpus = Path(temporary_directory, "large"), Path(temporary_directory, "small")
        write_corpus(large_corpus, entry_count, options.length)
        write_corpus(small_corpus, small_entry_count, options.length)
        rows = [format_row("greystate replay", small_entry_count,
                           [measure_replay(builds, target, small_corpus, small_entry_count)])]
        rounds = [(measure_replay(builds, target, large_corpus, entry_count),
                   measure_showmap(target, large_corpus, entry_count),
                   measure_showmap(target, large_corpus, entry_count, "-C")) for _ in range(options.runs)]
    names = ["greystate replay", "afl-showmap -i", "afl-showmap -C -i"]
    rows += [format_row(name, entry_count, [measurements[i] for measurements in rounds])
             for i, name in enumerate(names)]
    print(format_table(options.program.stem, ["Tool", "Entries", "Seconds", "Entries/s", "Peak MB"], rows))
    for i in 1, 2:
        ratio = median(measurements[i].seconds / measurements[0].seconds for measurements in rounds)
        print(f"replay is {ratio:.1f} times as fast as {names[i]}.")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"replay.py: {error}")
