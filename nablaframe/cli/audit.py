"""`nablaframe audit`."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", nargs="?", default=".", type=Path, metavar="DIR", help="the report folder")
    parser.add_argument("--figure", metavar="ID", help="audit only this figure, and the text of its page")
    parser.add_argument("--json", action="store_true", help="print the findings and the coverage as JSON")


def run(args: argparse.Namespace) -> int:
    from nablaframe.errors import UserError
    from nablaframe.evidence.layout import existing_report

    try:
        existing_report(args.report)  # before anyone is told to install Playwright for a page that it can't audit
        from nablaframe.audit.browser import chromium
        from nablaframe.audit.report import Audit

        audit = Audit(args.report, args.figure, lambda where: print(f"auditing {where}", file=sys.stderr))
        with chromium() as browser:
            findings = list(audit.findings(browser))
    except UserError as error:
        if not args.json:
            raise
        print(json.dumps({"ok": False, "findings": list(map(asdict, error.findings))}, indent=2))
        return 1
    if args.json:
        outcome = {"ok": not findings, "id": audit.release.id, "findings": list(map(asdict, findings))}
        print(json.dumps(outcome | {"coverage": asdict(audit.coverage)}, indent=2))
    else:
        for finding in findings:
            print(finding, file=sys.stderr)
        verdict = "do NOT pass the audit against" if findings else "agree with"
        print(f"The pages {verdict} release {audit.release.id}\n{audit.coverage}")
    return int(bool(findings))
