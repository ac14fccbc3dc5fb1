"""The measurements of one run, and their JSON serialization."""
import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Optional

from watch import BenchError

FORMAT_VERSION = 1


@dataclass
class Result:
    program: str
    contender: str
    seed: int
    settings: str  # a saved result is reused only if its settings are equal
    version: str = ""  # a hash of the greystate that built or ran it
    seconds: float = 0
    peak_bytes: int = 0
    findings: dict[str, float] = field(default_factory=dict)  # when each label was first seen
    states: Optional[int] = None
    growth: list[tuple[float, int]] = field(default_factory=list)  # (seconds, state count) pairs
    steps: Optional[int] = None
    verdict: Optional[str] = None
    equal: Optional[bool] = None  # to the reference model

    def record_finding(self, label: str, seconds: float) -> None:
        self.findings[label] = min(seconds, self.findings.get(label, math.inf))

    def get_findings_curve(self) -> list[tuple[float, int]]:
        """Returns (seconds, cumulative finding count) pairs."""
        return [(seconds, count) for count, seconds in enumerate(sorted(self.findings.values()), 1)]

    def get_name(self) -> str:
        return f"{self.program}.{self.contender}.{self.seed}"

    def write_json(self, output_directory: Path) -> None:
        temporary_path = output_directory / f"{self.get_name()}.draft"
        temporary_path.write_text(json.dumps({"format": FORMAT_VERSION, **asdict(self)}))
        temporary_path.replace(temporary_path.with_suffix(".json"))


def get_time_to_count(curve: list[tuple[float, int]], expected_count: int) -> float:
    return min((seconds for seconds, count in curve if count >= expected_count),
               default=math.inf if expected_count else 0)


def load_result(path: Path) -> Result:
    try:
        saved = json.loads(path.read_text())
        if saved.pop("format") != FORMAT_VERSION:
            raise ValueError("it has another format")
        return Result(**saved)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BenchError(f"{path} is not a result of this benchmark: {error}") from error


@dataclass
class KnownCounts:
    """The known finding count and state count of a program. None means unknown."""
    findings: Optional[int] = None
    states: Optional[int] = None


def read_known_counts(path: Optional[Path]) -> dict[str, KnownCounts]:
    """Parses lines of PROGRAM FINDINGS [STATES] from path, with - for an unknown count."""
    known_counts = {}
    lines = path.read_text(encoding="utf-8-sig").splitlines() if path else []
    for line_number, line in enumerate(lines, 1):
        columns = line.partition("#")[0].split()
        if not columns:
            continue
        if len(columns) not in (2, 3) or not all(text == "-" or text.isdecimal() for text in columns[1:]):
            raise BenchError(f"{path}:{line_number}: expected PROGRAM FINDINGS [STATES]")
        counts = [None if text == "-" else int(text) for text in columns[1:]]
        known_counts[columns[0].removesuffix(".c")] = KnownCounts(*counts)
    return known_counts
