"""Reads the files in a report's site/ folder, and nothing outside it: reviewers build strangers' reports."""

import unicodedata
from pathlib import Path

from nablaframe.errors import Finding, UserError

MAX_TEXT = 20 * 2**20
MAX_IMAGE = 50 * 2**20


def locate(report: Path, name: str) -> Path:
    """The file `name`, which is relative to the report folder and must lie in site/."""
    spellings = [report / name, report / unicodedata.normalize("NFD", name)]  # macOS may have decomposed its accents
    site, path = report.resolve() / "site", next(filter(Path.exists, spellings), spellings[0]).resolve()
    if not path.is_relative_to(site) or any(part.startswith(".") for part in path.relative_to(site).parts):
        raise UserError.at("", f"{name} is hidden, or lies outside site/.", "Copy the file into site/.")
    if not path.is_file():
        raise UserError.at("", f"There is no file {name}.")
    return path


def read_bytes(report: Path, name: str, limit: int = MAX_IMAGE) -> bytes:
    path = locate(report, name)
    if path.stat().st_size > limit:
        raise UserError.at(name, f"The file is over the limit of {limit >> 20} MB.")
    return path.read_bytes()


def read_text(report: Path, name: str) -> str:
    raw = read_bytes(report, name, MAX_TEXT)
    try:
        return unicodedata.normalize("NFC", raw.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise UserError.at(f"{name}:{line}", "The file is not UTF-8.", "Save it as UTF-8.") from None


def placed(error: UserError, where: str) -> list[Finding]:
    """The error's findings, with `where` for those that could not say where they were."""
    return [Finding(finding.where or where, finding.problem, finding.remedy) for finding in error.findings]
