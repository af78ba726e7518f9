"""`nablaframe verify` beside `sha256sum -c`, on one large file and on many small ones."""

import random
import tempfile
from pathlib import Path

from timing import NABLAFRAME, cost

CASES = {  # files, and bytes in each
    "1 file of 100 B (start-up)": (1, 100),
    "1 file of 1 GB": (1, 10**9),
    "10,000 files of 20 kB": (10_000, 20_000),
    "10,000 files of 1 kB": (10_000, 1_000),
}


def fill(evidence: Path, files: int, size: int) -> None:
    generator = random.Random(0)
    for index in range(files):
        path = evidence / f"{index // 100}" / f"{index}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        block = generator.randbytes(min(size, 10**6))
        with path.open("wb") as file:
            file.writelines(block for _ in range(size // len(block)))


def main() -> None:
    print(f"{'Files cached; wall s':28}{'seal':>8}{'verify':>8}{'sha256sum -c':>14}{'verify, peak':>15}")
    for label, (files, size) in CASES.items():
        with tempfile.TemporaryDirectory() as temporary:
            report = Path(temporary)
            fill(report / "evidence", files, size)
            seal, ours = cost([*NABLAFRAME, "seal"], report, 1), cost([*NABLAFRAME, "verify"], report)
            peer = cost(["sha256sum", "-c", "SHA256SUMS"], report / "evidence", 2)
        print(f"{label:28}{seal.wall:8.2f}{ours.wall:8.2f}{peer.wall:14.2f}{ours.megabytes:12.0f} MB", flush=True)


if __name__ == "__main__":
    main()
