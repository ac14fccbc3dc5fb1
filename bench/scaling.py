#!/usr/bin/env python3
"""Time and memory of `greystate learn --black-box --algorithm ttt` on random machines, beside AALpy's KV.

Both sides stop when the hypothesis is correct, and neither time includes reading the model. AALpy is
measured only if it can be imported, and only on the smallest size.
"""

import argparse
import importlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Optional


def write_machine(path: Path, state_count: int, input_count: int, output_count: int, seed: int) -> None:
    """Writes a random Mealy machine to path. Input 0 cycles through all states, so each is reachable."""
    rng = random.Random(seed)
    with path.open("w") as dot:
        dot.write('digraph g {\n__start0 [label="" shape="none"];\n')
        dot.writelines(f's{state} [label="s{state}"];\n' for state in range(state_count))
        for state in range(state_count):
            for symbol in range(input_count):
                next_state = rng.randrange(state_count) if symbol else (state + 1) % state_count
                dot.write(f's{state} -> s{next_state} [label="i{symbol}/o{rng.randrange(output_count)}"];\n')
        dot.write('__start0 -> s0 [label=""];\n}\n')


def run_greystate(program: str, model: Path, run_directory: Path, seed: int) -> tuple[float, float]:
    """Returns the learning time in seconds, and the peak RSS of the largest process in megabytes."""
    command = [program, "learn", str(model), "-o", str(run_directory), "--black-box", "--algorithm", "ttt",
               "--reference", str(model), "--seed", str(seed)]
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(command, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        if child.returncode:
            sys.exit(log.read().decode(errors="replace"))
    report = json.loads((run_directory / "report.json").read_text())
    if report["stopped_by"] != "reference":
        sys.exit(f"the run on {model.name} was stopped by {report['stopped_by']}, with a wrong model")
    return float(report["seconds"]), usage.ru_maxrss / 1024


def run_aalpy(model: Path, seed: int) -> Optional[float]:
    try:
        utils, suls, oracles, learners = (importlib.import_module(f"aalpy.{name}")
                                          for name in ("utils", "SULs", "oracles", "learning_algs"))
    except ImportError:
        return None
    random.seed(seed)
    machine = utils.load_automaton_from_file(model, "mealy")
    alphabet = machine.get_input_alphabet()
    sul = suls.AutomatonSUL(machine)
    oracle = oracles.RandomWalkEqOracle(alphabet, sul, num_steps=10**9)
    search = oracle.find_cex

    def find_counterexample(hypothesis: Any) -> Any:
        is_equivalent = len(hypothesis.states) == len(machine.states) and utils.bisimilar(hypothesis, machine)
        return None if is_equivalent else search(hypothesis)

    oracle.find_cex = find_counterexample
    start_time = time.perf_counter()
    learners.run_KV(alphabet, sul, oracle, "mealy", print_level=0)
    return time.perf_counter() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--greystate", default="greystate", help="the program to measure")
    parser.add_argument("--states", type=int, nargs="+", default=[2000, 10000, 100000, 1000000])
    parser.add_argument("--inputs", type=int, default=10)
    parser.add_argument("--outputs", type=int, default=4)
    parser.add_argument("--seeds", type=int, default=3, help="the table has medians")
    options = parser.parse_args()

    print(f"{'states':>9} {'seconds':>9} {'growth':>7} {'MB':>7} {'growth':>7} {'AALpy s':>8} {'ratio':>6}")
    previous: Optional[tuple[float, float]] = None
    for state_count in sorted(options.states):
        greystate_results: list[tuple[float, float]] = []
        aalpy_times: list[float] = []
        for seed in range(1, options.seeds + 1):
            with tempfile.TemporaryDirectory() as temporary_directory:
                model = Path(temporary_directory, "model.dot")
                write_machine(model, state_count, options.inputs, options.outputs, seed)
                greystate_results.append(run_greystate(options.greystate, model,
                                                       Path(temporary_directory, "run"), seed))
                aalpy_seconds = None if previous else run_aalpy(model, seed)
                aalpy_times += [] if aalpy_seconds is None else [aalpy_seconds]
        seconds, peak_megabytes = (statistics.median(column) for column in zip(*greystate_results))
        time_ratio, memory_ratio = ((f"{seconds / previous[0]:.1f}", f"{peak_megabytes / previous[1]:.1f}")
                                    if previous else ("", ""))
        line = f"{state_count:>9} {seconds:>9.3f} {time_ratio:>7} {peak_megabytes:>7.0f} {memory_ratio:>7}"
        if aalpy_times:
            line += (f" {statistics.median(aalpy_times):>8.1f} "
                     f"{statistics.median(aalpy_times) / seconds:>6.0f}")
        print(line, flush=True)
        previous = seconds, peak_megabytes


if __name__ == "__main__":
    main()
