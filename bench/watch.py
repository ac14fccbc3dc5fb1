"""Runs a process tree on given cores, and monitors its time and memory."""
import os
import signal
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Mapping, Sequence

POLL_INTERVAL_SECONDS = 0.2
SHUTDOWN_TIMEOUT_SECONDS = 120  # for a process to exit after its time limit or a stop request

cancel_event = threading.Event()


class BenchError(Exception):
    """An error that the user can correct, reported without a traceback."""


@dataclass
class ResourceUsage:
    seconds: float
    peak_bytes: int


def get_resident_bytes(pid: int) -> int:
    """Returns the total RSS of pid and its descendants. A shared page counts once per process."""
    try:
        page_count = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    except OSError:
        return 0
    return (page_count * os.sysconf("SC_PAGE_SIZE")
            + sum(get_resident_bytes(int(child)) for child in children.split()))


def run_tool(*command: object) -> str:
    """Runs command and returns its stdout. Raises BenchError on a nonzero exit status."""
    process = subprocess.run([str(argument) for argument in command], capture_output=True, text=True,
                             errors="replace")
    if process.returncode:
        raise BenchError(f"{command[0]} failed:\n{process.stderr}")
    return process.stdout


def run_monitored(command: Sequence[object], environment: Mapping[str, str], cores: Sequence[int],
                  output_directory: Path,
                  time_limit_seconds: float, should_stop: Callable[[], bool]) -> ResourceUsage:
    """Runs command, which must exit after about time_limit_seconds. Sends SIGINT once should_stop()."""
    pinned_command = ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]
    log_path = output_directory / "log"
    start_time, peak_bytes, is_interrupted = time.monotonic(), 0, False
    with log_path.open("w") as output:
        process = subprocess.Popen(pinned_command, env={**os.environ, **environment}, cwd=output_directory,
                                   stdout=output, stderr=output, stdin=subprocess.DEVNULL,
                                   start_new_session=True)
    while True:
        reaped_pid, status, usage = os.wait4(process.pid, os.WNOHANG)
        if reaped_pid:
            break
        peak_bytes = max(peak_bytes, get_resident_bytes(process.pid))
        if (cancel_event.is_set()
                or time.monotonic() > start_time + time_limit_seconds + SHUTDOWN_TIMEOUT_SECONDS):
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise BenchError("cancelled" if cancel_event.is_set()
                             else f"it did not end in time; see {log_path}")
        if not is_interrupted and should_stop():
            is_interrupted = True
            os.kill(process.pid, signal.SIGINT)
        time.sleep(POLL_INTERVAL_SECONDS)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode and not is_interrupted:
        log_tail = "\n".join(log_path.read_text(errors="replace").splitlines()[-8:])
        raise BenchError(f"status {process.returncode}; see {log_path}, which ends:\n{log_tail}")
    return ResourceUsage(time.monotonic() - start_time, max(peak_bytes, usage.ru_maxrss * 1024))
