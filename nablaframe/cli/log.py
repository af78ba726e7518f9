"""`nablaframe log`."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from nablaframe.errors import Finding, UserError
from nablaframe.evidence.layout import existing_report, printable, source_name

if TYPE_CHECKING:
    from nablaframe.evidence.log import LogEntry


def _words(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("readers are shown this, so it cannot be empty")
    return text.strip()


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    listing = actions.add_parser("list", help="print the log (the default)")
    bar = actions.add_parser("bar", help="register evidence/bars/NAME.json by its hash, before measuring")
    bar.add_argument("names", nargs="+", metavar="NAME")
    bar.add_argument("--note", default="", help="a sentence to log with it")
    rule = actions.add_parser("rule", aliases=["ruling"], help="add your own ruling on a bar")
    rule.add_argument("bar", metavar="BAR")
    rule.add_argument("text", type=_words, metavar="TEXT")
    verdict = rule.add_mutually_exclusive_group()
    verdict.add_argument("--passed", action="store_const", const=True, help="you rule that the bar was met")
    verdict.add_argument("--failed", action="store_const", const=False, dest="passed", help="or that it was not")
    vouch = actions.add_parser("vouch", help="keep a stale result, with a reason that readers are shown")
    vouch.add_argument("name", metavar="NAME", help="a result, a folder of results, or their script")
    vouch.add_argument("reason", type=_words, metavar="REASON")
    for signed in (rule, vouch):
        signed.add_argument("--by", default="", metavar="NAME", help="your name, if the log should hold it")
    # Suppressed, or an action's default would overwrite what was given before the action.
    for command in (parser, listing, bar, rule, vouch):
        command.add_argument("--dir", type=Path, default=argparse.SUPPRESS, help="the report folder")
        command.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print entries as JSON")


def run(args: argparse.Namespace) -> int:
    from nablaframe.evidence.log import load_log

    report = existing_report(getattr(args, "dir", "."))
    entries = load_log(report) if args.action in (None, "list") else _add(report, args)
    if getattr(args, "json", False):
        print(json.dumps([asdict(entry) for entry in entries], indent=2))
    else:
        nothing = "Registered already." if args.action == "bar" else "The decision log is empty."
        print("\n".join(map(_line, entries)) or nothing)
    return 0


def _add(report: Path, args: argparse.Namespace) -> tuple["LogEntry", ...]:
    from nablaframe.evidence.deciding import add_ruling, register_bar, vouch_for
    from nablaframe.evidence.sealing import seal_only

    entries: list[LogEntry] = []
    findings: list[Finding] = []
    if args.action == "bar":
        for name in args.names:
            try:
                entries += filter(None, [register_bar(report, _bar_name(name), args.note)])
            except UserError as error:
                findings += error.findings
    elif args.action == "vouch":
        entries = vouch_for(report, args.name, args.reason, args.by)
    else:
        entries = [add_ruling(report, _bar_name(args.bar), args.text, args.passed, args.by)]
    names = [entry.name for entry in entries]
    names += [name for entry in entries if entry.kind == "bar" for name in entry.files]
    names += [source_name(digest) for entry in entries for digest in entry.sources.values() if digest]
    seal_only(report, names)
    if findings:
        raise UserError(*dict.fromkeys(findings))
    return tuple(entries)


def _bar_name(typed: str) -> str:
    return ("/" + Path(typed).as_posix()).rpartition("/bars/")[2].removeprefix("/").removesuffix(".json")


def _line(entry: "LogEntry") -> str:
    subject = f"{entry.subject} ({entry.case})" if entry.case else entry.subject
    verdict = {True: "passed", False: "failed", None: "no verdict" if entry.kind == "outcome" else ""}[entry.passed]
    author = f"[{entry.by}: {entry.who}]" if entry.who else f"[{entry.by}]" if entry.by else ""
    parts = (entry.id[:8], entry.date, f"{entry.kind:7}", subject, verdict, author, entry.text)
    return printable("  ".join(filter(None, parts)))
