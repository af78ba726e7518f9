"""`nablaframe preview`."""

import argparse
import sys
import threading
from pathlib import Path

from nablaframe.errors import UserError

_USUAL_PORT = 8040


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", nargs="?", default=".", type=Path, metavar="DIR", help="the report folder")
    parser.add_argument("--port", type=int, help=f"by default {_USUAL_PORT}, or any free port if that is taken")


def run(args: argparse.Namespace) -> int:
    from nablaframe.evidence.layout import existing_report
    from nablaframe.publish.preview import Preview, server

    preview = Preview(existing_report(args.report), lambda message: print(message, file=sys.stderr))
    try:
        serving = server(preview, _USUAL_PORT if args.port is None else args.port)
    except (OSError, OverflowError) as error:
        if args.port is not None:
            raise UserError.at(
                f"--port {args.port}", f"This port cannot be used: {error}.", "Choose another."
            ) from None
        serving = server(preview, 0)
    with serving:
        preview.refresh()
        print(f"Open http://127.0.0.1:{serving.server_port}/ and stop with Ctrl-C.", flush=True)
        threading.Thread(target=serving.serve_forever, daemon=True).start()
        preview.watch(threading.Event())
    return 0
