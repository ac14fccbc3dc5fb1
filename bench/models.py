#!/usr/bin/env python3
"""Times `check`, `learn --ltl`, `diff`, `export` and `report`, and prints Markdown tables."""
import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Optional

from watch import BenchError, run_tool

INPUT_COUNT, OUTPUT_COUNT, FINDING_COUNT = 10, 4, 30


def time_command(*command: object) -> tuple[float, str]:
    """Returns the elapsed seconds and stdout. Exit status 1, a violation or a difference, is no error."""
    start_time = time.monotonic()
    process = subprocess.run([str(argument) for argument in command], capture_output=True, text=True)
    if process.returncode not in (0, 1):
        raise BenchError(f"{command[1]} failed:\n{process.stderr}")
    return time.monotonic() - start_time, process.stdout


def print_row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_header(*headings: str) -> None:
    print()
    print_row(*headings)
    print("|---" * len(headings) + "|")


def format_score(answers: str, solution_path: Path) -> str:
    if not solution_path.is_file():
        return f"{len(answers.split())} given"
    expected = set(solution_path.read_text().split())
    return f"{len(expected & set(answers.split()))} of {len(expected)} right"


def find_matching_file(directory: Optional[Path], formulas: Path, suffix: str) -> Optional[Path]:
    path = directory / (formulas.stem + suffix) if directory else None
    return path if path and path.is_file() else None


def measure_ltl_checks(greystate: Path, arguments: argparse.Namespace, work_directory: Path) -> None:
    print_header("Problem", "Command", "Seconds", "States", "Verdict", "Answers")
    for formulas in arguments.ltl:
        mapping = find_matching_file(formulas.parent, formulas, ".mapping")
        options = ["--ltl", formulas, *(["--mapping", mapping] if mapping else [])]
        solution_path = formulas.with_suffix(".csv")
        if model := find_matching_file(arguments.models, formulas, ".dot"):
            seconds, answers = time_command(greystate, "check", model, *options, "--rers", "ltl")
            print_row(formulas.stem, "`check`", seconds, "", "", format_score(answers, solution_path))
        if program := find_matching_file(arguments.programs, formulas, ".c"):
            target, run_directory = work_directory / formulas.stem, work_directory / f"{formulas.stem}-run"
            run_tool(greystate, "build", program, "-o", target)
            seconds, _ = time_command(greystate, "learn", target, "-o", run_directory, *options)
            report = json.loads((run_directory / "report.json").read_text())
            print_row(formulas.stem, "`learn --ltl`", seconds, report["states"], report["verdict"],
                      format_score(run_tool(greystate, "report", run_directory, "--rers", "ltl"),
                                   solution_path))


def write_models(greystate: Path, state_count: int, run_directory: Path) -> None:
    """Writes a random machine, a report, and a copy of the machine that differs in its last state."""
    rng = random.Random(state_count)
    inputs = [f"i{index}" for index in range(INPUT_COUNT)]
    next_states = [[(n + 1) % state_count, *rng.choices(range(state_count), k=INPUT_COUNT - 1)]
                   for n in range(state_count)]
    output = [rng.choices(range(OUTPUT_COUNT), k=INPUT_COUNT) for _ in range(state_count)]
    for name in ("model", "changed"):
        (run_directory / f"{name}.json").write_text(json.dumps({
            "format": 1, "kind": "mealy", "inputs": inputs, "outputs": [f"o{n}" for n in range(OUTPUT_COUNT)],
            "next": next_states, "output": output}))
        run_tool(greystate, "export", run_directory / f"{name}.json", "-o", run_directory / f"{name}.dot")
        output[-1][0] = (output[-1][0] + 1) % OUTPUT_COUNT
    (run_directory / "foreign.dot").write_text((run_directory / "model.dot").read_text().replace(";\n", "\n"))
    findings = [{"label": f"error_{n}", "inputs": rng.choices(inputs, k=50)} for n in range(FINDING_COUNT)]
    (run_directory / "report.json").write_text(json.dumps({"format": 1, "states": state_count,
                                                           "findings": findings}))
    (run_directory / "holds.ltl").write_text("G (in(i0) -> F in(i0))\n")


def measure_scaling(greystate: Path, state_counts: list[int], work_directory: Path) -> None:
    model = work_directory / "model.dot"
    commands: dict[str, list[object]] = {
        "`diff`": ["diff", model, work_directory / "changed.dot"],
        **{f"`export` {suffix}": ["export", model, "-o", work_directory / f"out.{suffix}"]
           for suffix in ("dot", "json", "svg", "smv")},
        "`export` through cgraph": ["export", work_directory / "foreign.dot", "-o",
                                    work_directory / "out.dot"],
        "`check`": ["check", model, "--ltl", work_directory / "holds.ltl"],
        "`report`": ["report", work_directory],
    }
    print_header(f"Seconds, by states ({INPUT_COUNT} inputs)", *commands)
    for state_count in state_counts:
        write_models(greystate, state_count, work_directory)
        print_row(f"{state_count:,}",
                  *(time_command(greystate, *command)[0] for command in commands.values()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parent.parent / "build")
    parser.add_argument("--states", type=int, nargs="+", default=[], help="sizes of random machines")
    parser.add_argument("--ltl", type=Path, nargs="+", default=[], metavar="NAME.txt",
                        help="RERS formula files, with any NAME.mapping and official NAME.csv beside them")
    parser.add_argument("--models", type=Path, help="the directory with NAME.dot")
    parser.add_argument("--programs", type=Path, help="the directory with NAME.c")
    arguments = parser.parse_args()
    if not arguments.states and not (arguments.ltl and (arguments.models or arguments.programs)):
        parser.error("give --states, or --ltl with --models or --programs")
    greystate = arguments.build / "bin/greystate"
    try:
        with tempfile.TemporaryDirectory() as work_directory:
            if arguments.ltl:
                measure_ltl_checks(greystate, arguments, Path(work_directory))
            if arguments.states:
                measure_scaling(greystate, arguments.states, Path(work_directory))
    except (BenchError, OSError) as error:
        print(f"models.py: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
