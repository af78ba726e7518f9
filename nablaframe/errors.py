"""The one error type for users' mistakes, and the findings that it carries."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong: where (a file, with its line or key), what, and what to do about it."""

    where: str
    problem: str
    remedy: str = ""

    def __str__(self) -> str:
        text = f"{self.where}: {self.problem}" if self.where else self.problem
        return f"{text} {self.remedy}".rstrip()


class UserError(Exception):
    """Bad input. The command line prints each finding, without a traceback, and exits 1."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    @classmethod
    def at(cls, where: object, problem: str, remedy: str = "") -> "UserError":
        return cls(Finding(str(where), problem, remedy))

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))
