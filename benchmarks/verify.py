"""`nablaframe verify` beside `sha256sum -c`, on one large file and on many small ones. Linux only."""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASES = {  # files, and bytes in each
    "1 file of 100 B (start-up)": (1, 100),
    "1 file of 1 GB": (1, 10**9),
    "10,000 files of 20 kB": (10_000, 20_000),
    "10,000 files of 1 kB": (10_000, 1_000),
}
ROUNDS = 3


def fill(evidence: Path, files: int, size: int) -> None:
    generator = random.Random(0)
    for index in range(files):
        path = evidence / f"{index // 100}" / f"{index}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        block = generator.randbytes(min(size, 10**6))
        with path.open("wb") as file:
            file.writelines(block for _ in range(size // len(block)))


def measure(command: list[str], folder: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of one run."""
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def main() -> None:
    print(f"Best of {ROUNDS}, files cached; wall (CPU) seconds")
    print(f"{'':28}{'verify':>14}{'sha256sum -c':>16}{'verify, peak':>15}")
    for label, (files, size) in CASES.items():
        with tempfile.TemporaryDirectory() as temporary:
            report = Path(temporary)
            fill(report / "evidence", files, size)
            subprocess.run([sys.executable, "-m", "nablaframe", "seal"], cwd=report, check=True, capture_output=True)
            ours = min(measure([sys.executable, "-m", "nablaframe", "verify"], report) for _ in range(ROUNDS))
            peer = min(measure(["sha256sum", "-c", "SHA256SUMS"], report / "evidence") for _ in range(ROUNDS))
        times = [f"{wall:.2f} ({cpu:.2f})" for wall, cpu, _ in (ours, peer)]
        print(f"{label:28}{times[0]:>14}{times[1]:>16}{ours[2]:>12.0f} MB", flush=True)


if __name__ == "__main__":
    main()
