"""Holds dist/ against what the report's sources build, so that no word, table or line of code has been altered."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from nablaframe.audit.prose import quoted
from nablaframe.errors import Finding
from nablaframe.evidence.layout import inside, printable
from nablaframe.publish.output import holds

REBUILD = "If the sources have changed since, run `nablaframe build`."
_LISTED = 10
# Their hashes are checked instead: the same bytes do not gzip alike everywhere.
_PAYLOAD = re.compile(r'(<script type="application/octet-stream"[^<>]*>)[A-Za-z0-9+/=]+')
_CODE = re.compile(r"(?s)<(script|style)>.*?</\1>")
_CONTEXT = 30  # characters


def without_payloads(html: str) -> str:
    return _PAYLOAD.sub(r"\1", html)


def without_code(html: str) -> str:
    return _CODE.sub("", without_payloads(html))


def differences(wanted: Sequence[str], found: Sequence[str]) -> Iterator[tuple[int, int, str, str]]:
    """For the first places that differ: the piece and character where it starts in `found`, and both excerpts."""
    if wanted == found:
        return
    pairs: list[tuple[int, str, str]] = []
    for change, a, a_end, b, b_end in SequenceMatcher(None, wanted, found).get_opcodes():
        if a_end - a != b_end - b:
            pairs.append((b, "".join(wanted[a:a_end]), "".join(found[b:b_end])))
        elif change != "equal":
            pairs += zip(range(b, b_end), wanted[a:a_end], found[b:b_end], strict=True)
    for b, old, new in [pair for pair in pairs if pair[1] != pair[2]][:_LISTED]:
        same = next((i for i, (x, y) in enumerate(zip(old, new, strict=False)) if x != y), min(len(old), len(new)))
        start = max(0, same - _CONTEXT)
        old, new = (quoted("…" * bool(start) + text[start:], 70) if text else "nothing" for text in (old, new))
        yield b, same, old, new


def _part(before: str) -> str:
    """The part of a page that goes on after this HTML."""

    def is_open(opening: str, closing: str) -> bool:
        return before.rfind(opening) > before.rfind(closing)

    if is_open("<script>", "</script>") or is_open("<style>", "</style>"):
        return "The page's code"
    figure = (
        re.match(r'<figure id="([^"]*)"', before[before.rfind("<figure") :])
        if is_open("<figure", "</figure>")
        else None
    )
    if figure is None:
        return "The page"
    return f"The {'no-script table' if is_open('<noscript>', '</noscript>') else 'markup'} of {quoted(figure[1])}"


def check_page(html: str, built: str, where: str) -> Iterator[Finding]:
    wanted, found = (without_payloads(text).splitlines(keepends=True) for text in (built, html))
    for line, column, old, new in differences(wanted, found):
        before = "".join(found)[: sum(map(len, found[:line])) + column]
        problem = f"{_part(before)} has {new}, where its sources give {old}."
        yield Finding(f"{where}:{before.count(chr(10)) + 1}", problem, REBUILD)


def check_attachments(site: Path, built: Mapping[str, bytes | Path], pages: Sequence[str]) -> Iterator[Finding]:
    """What is published besides the pages and the evidence that rides beside them."""
    for name, source in built.items():
        if name in pages:
            continue
        path, where = inside(site.resolve(), name), printable(str(site / name))
        if not path.is_file():
            yield Finding(where, "is missing.", REBUILD)
        elif not holds(path.resolve(), source):
            yield Finding(where, "is not what the sources give.", REBUILD)
