"""How much an audit checked, and what it could not."""

from dataclasses import dataclass, field


@dataclass
class Coverage:
    """A declared mark counts once, in however many states it shows. A label counts once in each."""

    pages: int = 0
    numbers: int = 0
    claims: int = 0
    files: int = 0  # hashed here from the page's bytes
    tensors: int = 0
    browser_hashes: int = 0
    figures: int = 0
    states: int = 0
    combinations: int = 0  # of all controls' options
    marks: int = 0
    points: int = 0
    labels: int = 0
    tooltips: int = 0
    computed: int = 0
    unchecked: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        rows = [
            ("pages", self.pages, ""),
            ("numbers", self.numbers, "in the text"),
            ("claims", self.claims, ""),
            ("figures", self.figures, ""),
            ("control states", self.states, f"of {self.combinations:,} combinations"),
            ("marks", self.marks, f"with {self.points:,} values"),
            ("labels", self.labels, ""),
            ("tooltips", self.tooltips, "a sample"),
            ("computed numbers", self.computed, "against reference cases"),
            ("embedded files", self.files, ""),
            ("tensors", self.tensors, ""),
            ("hashes", self.browser_hashes, "that the browser computed"),
        ]
        lines = ["Checked:", *(f"  {name:17}{count:>9,}  {note}".rstrip() for name, count, note in rows)]
        return "\n".join(
            [*lines, "Not checked:", *(f"  {what}" for what in self.unchecked)] if self.unchecked else lines
        )
