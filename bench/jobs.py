#!/usr/bin/env python3
"""Measures the speedup of --jobs on a slow black box and on the explorer, and queries/s through rank 0."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from scaling import write_machine

BENCH_DIRECTORY = Path(__file__).resolve().parent
MPIRUN = ["mpirun", "-n", "3", "--oversubscribe", "--bind-to", "none", "--allow-run-as-root", "--mca", "btl",
          "self,tcp", "--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo"]

# Ten states and four inputs, of which one advances to the next state.
SLOW_HARNESS_SOURCE = """#include <greystate/harness.h>
#include <unistd.h>
const gs_input gs_inputs[] = {{"a"}, {"b"}, {"c"}, {"d"}, {0}};
static unsigned at;
void gs_reset(void) { at = 0; }
void gs_step(unsigned input, const uint8_t *data, size_t size) {
    usleep(5000);
    at = input == at % 4 ? (at + 1) % 10 : input == (at + 1) % 4 ? 0 : at;
    gs_output("%u", at % 3);
}
"""

# Serves the tables in model.h, one line for each step, and sleeps 5 ms before each response.
MODEL_SERVER_SOURCE = r"""#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include "model.h"
int main(void) {
    char line[4096];
    for (unsigned state = 0; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = 0;
        unsigned input = 0;
        while (input + 1 < sizeof inputs / sizeof *inputs && strcmp(inputs[input], line) != 0)
            input++;
        usleep(5000);
        puts(outputs[output_table[state][input]]);
        fflush(stdout);
        state = next_table[state][input];
    }
}
"""


def run_learn(command: list[str], *options: object) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as run_directory:
        process = subprocess.run([*command, "learn", "-o", run_directory, *map(str, options)],
                                 capture_output=True, text=True)
        if process.returncode:
            sys.exit(process.stderr)
        return dict(json.loads(Path(run_directory, "report.json").read_text()))


def compare_job_counts(name: str, program: str, *options: object) -> None:
    """Learns with 1 job and with 8. The target mostly sleeps, so the two runs are concurrent."""
    with ThreadPoolExecutor() as executor:
        serial, parallel = executor.map(lambda job_count: run_learn([program], *options, "--jobs", job_count),
                                        (1, 8))
    for job_count, report in ((1, serial), (8, parallel)):
        print(f"{name}, --jobs {job_count}: {report['states']} states in {report['seconds']:.1f} s, "
              f"{report['resets']} resets, {report['steps']} steps")
    print(f"{name}: {serial['seconds'] / parallel['seconds']:.1f} times as fast")


def measure_slow_black_box(program: str, temporary_directory: Path) -> None:
    source = temporary_directory / "sleeper.c"
    source.write_text(SLOW_HARNESS_SOURCE)
    compare_job_counts("5 ms a step", program, source, "--black-box")


def format_initializer(value: object) -> str:
    """Returns the C initializer for value: a number, a string or a nested list of them."""
    if isinstance(value, list):
        return "{" + ", ".join(map(format_initializer, value)) + "}"
    return json.dumps(value, ensure_ascii=False)


def measure_served_model(program: str, model: Path, temporary_directory: Path, use_reference: bool) -> None:
    tables = json.loads(subprocess.check_output([program, "export", model, "--format", "json"]))
    dimensions = f"[][{len(tables['inputs'])}]"
    (temporary_directory / "model.h").write_text(
        f"static const char *const inputs[] = {format_initializer(tables['inputs'])};\n"
        f"static const char *const outputs[] = {format_initializer(tables['outputs'])};\n"
        f"static const unsigned next_table{dimensions} = {format_initializer(tables['next'])};\n"
        f"static const unsigned output_table{dimensions} = {format_initializer(tables['output'])};\n")
    server, dictionary = temporary_directory / "server", temporary_directory / "inputs.dict"
    server.with_suffix(".c").write_text(MODEL_SERVER_SOURCE)
    subprocess.run([os.environ.get("CC", "gcc"), "-O1", server.with_suffix(".c"), "-o", server], check=True)
    dictionary.write_text("".join(f"{format_initializer(name)}\n" for name in tables["inputs"]))
    compare_job_counts(model.stem, program, "--exec", shlex.quote(str(server)), "--inputs", f"@{dictionary}",
                       *(("--reference", model) if use_reference else ()))


def measure_explorer(program: str, sources: list[Path], seconds: float) -> None:
    cores = sorted(os.sched_getaffinity(0))
    for source in sources:
        serial, parallel = (run_learn(["taskset", "-c", core_list, program], source, "--time", seconds)
                            for core_list in (f"{cores[0]}", f"{cores[0]},{cores[1]}"))
        rates = [report["steps"] / report["seconds"] / 1e6 for report in (serial, parallel)]
        print(f"{source.stem}: {rates[0]:.2f} M steps/s on 1 core, {rates[1]:.2f} M on 2: "
              f"{rates[1] / rates[0]:.2f} times")


def measure_query_throughput(program: str, temporary_directory: Path, seconds: float) -> None:
    """The target's cost is negligible, so this measures the learner and two IPC messages per query."""
    model = temporary_directory / "model.dot"
    write_machine(model, 100, 10, 4, 1)
    for name, command, job_count in (("--jobs 2", [program], 2), ("MPI over TCP", [*MPIRUN, program], 3)):
        report = run_learn(command, model, "--oracles", "random-wp", "--time", seconds, "--jobs", job_count)
        print(f"{name}: {report['resets'] / report['seconds']:,.0f} queries a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path,
                        default=sorted(BENCH_DIRECTORY.glob("programs/*.c")),
                        help="for the explorer (default: those in programs/)")
    parser.add_argument("--greystate", default="greystate", help="the program to measure")
    parser.add_argument("--time", type=float, default=5, help="seconds a timed run (default: 5)")
    parser.add_argument("--only", choices=["slow", "explorer", "messages"])
    parser.add_argument("--model", type=Path, action="append",
                        help="repeatable: a .dot file to serve through --exec as the slow black box")
    parser.add_argument("--reference", action="store_true",
                        help="stop learning a --model once the hypothesis is equivalent to it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        if options.only in (None, "slow"):
            for model in options.model or ():
                measure_served_model(options.greystate, model, Path(temporary_directory), options.reference)
            if not options.model:
                measure_slow_black_box(options.greystate, Path(temporary_directory))
        if options.only in (None, "explorer"):
            measure_explorer(options.greystate, options.programs, options.time)
        if options.only in (None, "messages"):
            measure_query_throughput(options.greystate, Path(temporary_directory), options.time)


if __name__ == "__main__":
    main()
