"""The contenders of a benchmark. Each runner executes a job and fills in job.result."""
import json
import math
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Callable, Mapping, Optional, Sequence

from builds import PEER_FLAGS, Builds
from results import KnownCounts, Result
from watch import POLL_INTERVAL_SECONDS, SHUTDOWN_TIMEOUT_SECONDS, BenchError, run_monitored, run_tool

# taskset sets the CPU affinity, and no system setting is changed for AFL++.
AFL_ENVIRONMENT = {"AFL_NO_UI": "1", "AFL_NO_AFFINITY": "1", "AFL_SKIP_CPUFREQ": "1",
                   "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES": "1"}


@dataclass
class Job:
    builds: Builds
    runner: Callable[["Job"], None]
    target: Path
    options: list[str]
    seconds: float
    goal: KnownCounts  # the run stops once it reaches every count that is not None
    reference: Optional[Path]
    output_directory: Path
    result: Result
    cores: Sequence[int] = ()

    def run_command(self, command: Sequence[object], environment: Mapping[str, str],
                    should_stop: Callable[[], bool] = lambda: False) -> None:
        usage = run_monitored(command, environment, self.cores, self.output_directory, self.seconds,
                              should_stop)
        self.result.seconds, self.result.peak_bytes = usage.seconds, usage.peak_bytes

    def has_all_findings(self) -> bool:
        return self.goal.findings is not None and len(self.result.findings) >= self.goal.findings


def read_report(run_directory: Path) -> dict[str, Any]:
    path = run_directory / "report.json"
    return dict(json.loads(path.read_text())) if path.exists() else {}


def copy_model_statistics(result: Result, report: dict[str, Any]) -> None:
    result.states, result.steps, result.verdict = report["states"], report["steps"], report["verdict"]
    result.growth = [(point["seconds"], point["states"]) for point in report.get("timeline", [])]
    result.growth.append((report["seconds"], report["states"]))


def run_learn(job: Job) -> None:
    run_directory = job.output_directory / "run"

    def should_stop() -> bool:
        if job.goal == KnownCounts():
            return False
        report = read_report(run_directory)
        return (bool(report) and report["states"] >= (job.goal.states or 0)
                and len({finding["label"] for finding in report["findings"]}) >= (job.goal.findings or 0))

    job.run_command([job.builds.greystate, "learn", job.target, "-o", run_directory,
                     "--time", f"{job.seconds:f}", "--seed", job.result.seed, *job.options], {}, should_stop)
    report = read_report(run_directory)
    if report.get("stopped_by", "running") in ("running", "failure"):
        raise BenchError(f"the run failed; see {job.output_directory / 'log'}")
    copy_model_statistics(job.result, report)
    job.result.seconds = report["seconds"]
    for finding in report["findings"]:
        if finding.get("confirmed", True):
            job.result.record_finding(finding["label"], finding["seconds"])
    if job.reference:
        command = [str(job.builds.greystate), "diff", str(job.reference), str(run_directory / "model.dot")]
        diff_process = subprocess.run(command, capture_output=True, text=True)
        if diff_process.returncode not in (0, 1):
            raise BenchError(diff_process.stderr)
        job.result.equal = diff_process.returncode == 0


def build_afl_command(job: Job, seeds_directory: Path, program: Path, options: list[str]) -> list[object]:
    return ["afl-fuzz", "-i", seeds_directory, "-o", "out", "-V", math.ceil(job.seconds),
            "-s", job.result.seed, *options, "--", program]


def build_libfuzzer_command(job: Job, program: Path, options: list[str]) -> list[object]:
    (job.output_directory / "corpus").mkdir()
    return [program, f"-max_total_time={math.ceil(job.seconds)}", f"-seed={job.result.seed}", *options,
            "corpus"]


def run_peer(job: Job, command: list[object], environment: Mapping[str, str]) -> None:
    """Measures times from the first executed input, which excludes the fuzzer's start-up."""
    log_path = job.output_directory / "findings"
    log_path.touch()

    def read_log() -> bool:
        lines = [line.partition(" ") for line in log_path.read_text(errors="replace").split("\n")[:-1]]
        for timestamp, _, label in lines:
            if label and float(timestamp) - float(lines[0][0]) <= job.seconds:
                job.result.record_finding(label, float(timestamp) - float(lines[0][0]))
        return job.has_all_findings()

    job.run_command(command, {"PEER_TARGET": str(job.target / "coverage.so"), "PEER_LOG": str(log_path),
                              **environment}, read_log)
    read_log()


def run_libfuzzer(job: Job, feedback_flags: Sequence[str] = ("-use_cmp=0", "-use_memmem=0")) -> None:
    signal_flags = [f"-handle_{name}=0" for name in ("segv", "bus", "abrt", "ill", "fpe")]
    options = [*feedback_flags, "-verbosity=0", "-print_final_stats=1", *signal_flags]
    run_peer(job, build_libfuzzer_command(job, job.builds.build_peer("libfuzzer"), options + job.options), {})


def run_afl(job: Job) -> None:
    seeds_directory = job.output_directory / "seeds"
    seeds_directory.mkdir()
    (seeds_directory / "first").write_bytes(b"\0")
    run_peer(job, build_afl_command(job, seeds_directory, job.builds.build_peer("afl"), job.options),
             AFL_ENVIRONMENT)


def run_with_plugin(job: Job, command: list[object], environment: Mapping[str, str],
                    crash_pattern: str) -> None:
    """Counts only the findings in files that match crash_pattern, not those known only to the learner."""
    run_directory, start_time = job.output_directory / "run", time.time()
    options = shlex.join(["--seed", str(job.result.seed), *job.options])
    job.run_command(command, {"GREYSTATE_RUN": str(run_directory), "GREYSTATE_OPTIONS": options,
                              **environment})
    deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
    while read_report(run_directory).get("stopped_by") == "running" and time.monotonic() < deadline:
        time.sleep(POLL_INTERVAL_SECONDS)
    report = read_report(run_directory)
    if report.get("stopped_by", "running") in ("running", "failure"):
        raise BenchError(f"the plugin's learner failed; see {job.output_directory}")
    copy_model_statistics(job.result, report)
    for crash_path in job.output_directory.glob(crash_pattern):
        seconds = crash_path.stat().st_mtime - start_time
        if seconds <= job.seconds:
            replay_output = run_tool(job.builds.greystate, "replay", job.target, crash_path,
                                     "--encoding=fuzz", "--json")
            for finding in json.loads(replay_output)["findings"]:
                job.result.record_finding(finding["label"], seconds)


def run_afl_with_plugin(job: Job) -> None:
    mutator = job.builds.prefix / "lib/greystate/afl-mutator.so"
    environment = {"GREYSTATE_TARGET": str(job.target), "AFL_CUSTOM_MUTATOR_LIBRARY": str(mutator)}
    run_with_plugin(job, build_afl_command(job, job.target / "seeds", job.target / "afl", []),
                    {**environment, **AFL_ENVIRONMENT}, "out/default/crashes/id*")


def run_libfuzzer_with_plugin(job: Job) -> None:
    run_with_plugin(job, build_libfuzzer_command(job, job.target / "libfuzzer", []),
                    {"GREYSTATE_KEEP_GOING": "1"}, "crash-*")


# These need a target that traces its comparisons.
COMPARISON_RUNNERS: dict[str, Callable[[Job], None]] = {
    "libfuzzer-cmp": partial(run_libfuzzer, feedback_flags=[]),
    "libfuzzer-values": partial(run_libfuzzer, feedback_flags=["-use_value_profile=1"])}
RUNNERS: dict[str, Callable[[Job], None]] = {
    "learn": run_learn, "libfuzzer": run_libfuzzer, **COMPARISON_RUNNERS, "afl": run_afl,
    "afl+plugin": run_afl_with_plugin, "libfuzzer+plugin": run_libfuzzer_with_plugin}


@dataclass
class Contender:
    name: str
    kind: str
    options: list[str]

    def prepare_runner(self, builds: Builds) -> Callable[[Job], None]:
        fuzzer = "libfuzzer" if self.kind in COMPARISON_RUNNERS else self.kind
        if fuzzer in PEER_FLAGS:
            builds.build_peer(fuzzer)
        return RUNNERS[self.kind]


def parse_contender(text: str) -> Contender:
    """[NAME=]KIND [OPTION...]"""
    try:
        head, *options = shlex.split(text)
    except ValueError as error:
        raise BenchError(f"cannot read the contender '{text}': {error}") from error
    name, _, kind = head.rpartition("=")
    if kind not in RUNNERS or not re.fullmatch(r"[\w+-]*", name):
        raise BenchError(f"'{text}' is not [NAME=]KIND [OPTION...], with a KIND among: {', '.join(RUNNERS)}")
    return Contender(name or kind, kind, options)
