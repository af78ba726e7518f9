"""`nablaframe reader`."""

import argparse
import hashlib
import json
from dataclasses import asdict
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    pack = actions.add_parser("pack", help="pack runs, twins and scrambled copies, with names and tasks hidden")
    pack.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="folders that `nablaframe train` wrote")
    pack.add_argument("--out", type=Path, required=True, metavar="PACK.zip", help="what the reader gets")
    pack.add_argument("--key", type=Path, required=True, metavar="FILE", help="the true answers, which you keep")
    pack.add_argument("--bars", type=Path, metavar="FILE", help="your own least scores, as JSON")
    pack.add_argument(
        "--task", action="append", default=[], metavar="FILE", help="a .py or text file, for each task not in the zoo"
    )
    score = actions.add_parser("score", help="hold a reader's answers against the key and its bars")
    score.add_argument("answers", type=Path, metavar="ANSWERS", help="the pack's answers.json, filled in")
    score.add_argument("--key", type=Path, required=True, metavar="FILE")
    for action in pack, score:
        action.add_argument("--json", action="store_true")


def run(args: argparse.Namespace) -> int:
    return _pack(args) if args.action == "pack" else _score(args)


def _pack(args: argparse.Namespace) -> int:
    from nablaframe.training.workers import use_one_thread

    use_one_thread()
    from nablaframe.model.storage import json_bytes
    from nablaframe.reader.key import BARS, read_bars
    from nablaframe.reader.packing import pack
    from nablaframe.zoo import load_task

    bars = read_bars(args.bars) if args.bars else BARS
    key = pack(args.runs, args.out, args.key, [load_task(name) for name in args.task], bars)
    digest = hashlib.sha256(json_bytes(bars)).hexdigest()
    if args.json:
        print(json.dumps({"pack": key.id, "models": len(key.models), "bars": bars, "bars_sha256": digest}))
    else:
        print(f"Packed {len(key.models)} models in {args.out}. Keep {args.key} where the reader can't reach it.")
        print(f"SHA-256 of bars.json: {digest}\nPack id, which fixes the bars and the key: {key.id}")
    return 0


def _score(args: argparse.Namespace) -> int:
    from nablaframe.reader.answers import Answer, read_answers
    from nablaframe.reader.key import Key
    from nablaframe.reader.scoring import score

    key = Key.read(args.key)
    answers = read_answers(args.answers, key)
    scores, unanswered = score(key, answers), [name for name in key.models if answers.get(name, Answer()) == Answer()]
    passed = all(each.met for each in scores)
    if args.json:
        rows = [asdict(each) for each in scores]
        print(json.dumps({"pack": key.id, "passed": passed, "scores": rows, "unanswered": unanswered}))
    else:
        print(f"{'':9} {'score':>7} {'bar':>7} {'':6} {'sizes alone':>11}")
        for each in scores:
            verdict = "met" if each.met else "MISSED"
            print(f"{each.question:9} {each.score:7.1%} {each.bar:7.1%} {verdict:6} {each.sizes_alone:11.1%}")
        lacking = f", with {len(unanswered)} of {len(key.models)} models unanswered" if unanswered else ""
        print(f"{'Passed' if passed else 'Failed'}{lacking}.")
    return 0 if passed else 1
