#!/usr/bin/env python3
"""Measures greystate, libFuzzer and AFL++ on C programs. With no programs, draws the saved results again."""
import argparse
import os
import queue
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import charts
import contenders
import tables
from builds import SOURCE_TREE, Builds
from contenders import Job
from results import KnownCounts, Result, load_result, read_known_counts
from watch import BenchError, cancel_event


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("programs", nargs="*", type=Path, help=".c files, or directories of them")
    add("-o", "--output", type=Path, required=True, help="the directory of results, which are reused")
    add("-c", "--contender", action="append", metavar="'[NAME=]KIND [OPTION...]'",
        help=f"repeatable; KIND is one of {', '.join(contenders.RUNNERS)} (default: learn)")
    add("--time", type=float, default=60, help="seconds a run (default: 60)")
    add("--seeds", type=int, default=3, help="runs of each contender on each program (default: 3)")
    add("--cores", type=int, help="cores a run; runs fill the cores side by side (default: all)")
    add("--known", type=Path, help="a file with lines of PROGRAM FINDINGS [STATES]")
    add("--stop", choices=["findings", "states", "both"], help="end a run once it has what --known gives")
    add("--models", type=Path, help="a directory of PROGRAM.dot to compare the learned models with")
    add("--baseline", default="libfuzzer", help="the contender that times are compared with")
    add("--build", type=Path, default=SOURCE_TREE / "build", help="the build tree of greystate")
    add("--again", action="store_true", help="run even what has a saved result")
    add("--rebuild", action="store_true", help="compile the programs even if they are cached")
    add("--keep", action="store_true", help="keep each run's files")
    arguments = parser.parse_intermixed_args()
    max_core_count = len(os.sched_getaffinity(0))
    arguments.cores = max_core_count if arguments.cores is None else arguments.cores
    if not 1 <= arguments.cores <= max_core_count or arguments.seeds < 1 or not 0 < arguments.time < 1e9:
        parser.error(f"--time and --seeds must be positive, and --cores from 1 to {max_core_count}")
    if arguments.stop and not arguments.known:
        parser.error("--stop needs --known")
    return arguments


def find_sources(paths: list[Path]) -> list[Path]:
    sources = []
    for path in paths:
        matches = sorted(path.glob("*.c")) if path.is_dir() else [path] if path.is_file() else []
        if not matches:
            raise BenchError(f"{path} is neither a program nor a directory with .c files")
        sources += matches
    if len({source.stem for source in sources}) < len(sources):
        raise BenchError("two programs have the same name")
    return sources


def plan_jobs(arguments: argparse.Namespace, known_counts: dict[str, KnownCounts]) -> list[Job]:
    """Builds everything first, so that no compiler runs during a measurement."""
    selected_contenders = [contenders.parse_contender(text) for text in arguments.contender or ["learn"]]
    if len({contender.name for contender in selected_contenders}) < len(selected_contenders):
        raise BenchError("two contenders have the same name; tell them apart with NAME=")
    if arguments.models and not arguments.models.is_dir():
        raise BenchError(f"there is no directory {arguments.models}")
    sources = find_sources(arguments.programs)
    builds = Builds(arguments.build, arguments.build / "bench")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        targets = list(pool.map(lambda source: builds.build_target(source, arguments.rebuild), sources))
    jobs = []
    for seed in range(1, arguments.seeds + 1):
        for source, target in zip(sources, targets):
            counts = known_counts.get(source.stem, KnownCounts())
            goal = KnownCounts(counts.findings if arguments.stop in ("findings", "both") else None,
                               counts.states if arguments.stop in ("states", "both") else None)
            model = arguments.models.resolve() / f"{source.stem}.dot" if arguments.models else None
            for contender in selected_contenders:
                settings = (f"`{shlex.join([contender.kind, *contender.options])}`, {arguments.time:g} s, "
                            f"{arguments.cores} core(s), until {arguments.stop or 'the end'}")
                result = Result(source.stem, contender.name, seed, settings, builds.version)
                result_path = arguments.output / f"{result.get_name()}.json"
                if result_path.exists() and not arguments.again:
                    if load_result(result_path).settings == settings:
                        continue
                    raise BenchError(f"{result_path} has other settings; use another -o or NAME=, or --again")
                job_target = (builds.build_target(source, arguments.rebuild and seed == 1, True)
                              if contender.kind in contenders.COMPARISON_RUNNERS else target)
                jobs.append(Job(builds, contender.prepare_runner(builds), job_target, contender.options,
                                arguments.time, goal, model if model and model.exists() else None,
                                arguments.output.resolve() / result.get_name(), result))
    return jobs


def run_jobs(jobs: list[Job], arguments: argparse.Namespace) -> bool:
    cores = sorted(os.sched_getaffinity(0))
    free_cores: queue.SimpleQueue[list[int]] = queue.SimpleQueue()
    for first_core in range(0, len(cores) - arguments.cores + 1, arguments.cores):
        free_cores.put(cores[first_core:first_core + arguments.cores])

    def run_job(job: Job) -> bool:
        job.cores, result = free_cores.get(), job.result
        try:
            shutil.rmtree(job.output_directory, ignore_errors=True)
            job.output_directory.mkdir()
            job.runner(job)
        except BenchError as error:
            print(f"{result.get_name()}: {error}", file=sys.stderr)
            return False
        finally:
            free_cores.put(list(job.cores))
        result.write_json(arguments.output)
        if not arguments.keep:
            shutil.rmtree(job.output_directory, ignore_errors=True)
        states = f", {result.states} states" if result.states else ""
        print(f"{result.get_name()}: {len(result.findings)} findings{states}, {result.seconds:.1f} s",
              file=sys.stderr)
        return True

    with ThreadPoolExecutor(free_cores.qsize()) as pool:
        try:
            return all(list(pool.map(run_job, jobs)))
        finally:
            cancel_event.set()


def main() -> int:
    arguments = parse_arguments()
    known_counts = read_known_counts(arguments.known)
    is_successful = True
    if arguments.programs:
        jobs = plan_jobs(arguments, known_counts)
        arguments.output.mkdir(parents=True, exist_ok=True)
        is_successful = run_jobs(jobs, arguments)
    grid = tables.group_results(map(load_result, arguments.output.glob("*.json")))
    if not grid:
        raise BenchError(f"there are no results in {arguments.output}")
    print(tables.render_tables(grid, known_counts, arguments.baseline))
    for name, get_curve in charts.CURVES.items():
        (arguments.output / f"{name.lower()}.svg").write_text(
            charts.render_chart(grid, f"{name} over time", get_curve))
    return 0 if is_successful else 2


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BenchError, OSError, UnicodeError, KeyboardInterrupt) as error:
        print(f"programs.py: {str(error) or 'interrupted'}", file=sys.stderr)
        sys.exit(2)
