"""How `fencewalk generate` grows with its records: `python -m benchmarks.site`.

The records are made up, as only their size matters. Each case runs in a process of its own.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from fencewalk.record import Record
from tests.support.records import gap_record, large_record, save_all

# The child measures itself: the peak that a parent reads includes its own memory at the fork.
MEASURED = """
import re, sys, time
from pathlib import Path
from fencewalk.site import generate
generate(Path(sys.argv[1]), Path(sys.argv[2]))
peak = re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]
print(time.process_time(), int(peak) / 1000)
"""


def measure(records: Iterable[Record]) -> tuple[float, float, float]:
    """CPU seconds, peak memory in MB, and the largest page in KB."""
    with tempfile.TemporaryDirectory() as folder:
        runs, site = save_all(records, Path(folder, "runs")), Path(folder, "site")
        printed = subprocess.check_output([sys.executable, "-c", MEASURED, runs, site])
        seconds, memory = map(float, printed.split())
        return seconds, memory, max(page.stat().st_size for page in site.rglob("*.html")) / 1000


def compare(unit: str, sizes: tuple[int, int], make: Callable[[int], Iterable[Record]]) -> None:
    small, large = (measure(make(size)) for size in sizes)
    for size, (seconds, memory, page) in zip(sizes, (small, large), strict=True):
        print(f"| {size:,} {unit} | {seconds:.1f} s | {memory:.0f} MB | {page:.0f} KB |")
    ratios = " | ".join(f"×{big / little:.1f}" for little, big in zip(small, large, strict=True))
    print(f"| ×{sizes[1] // sizes[0]} | {ratios} |")


def main() -> None:
    print("| Input | CPU time | Peak memory | Largest page |\n|---|---|---|---|")
    compare("reviews", (100, 1_000), lambda size: (gap_record(id=f"r{n}") for n in range(size)))
    compare("mutants", (500, 5_000), lambda size: [large_record(size)])


if __name__ == "__main__":
    main()
