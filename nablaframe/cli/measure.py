import argparse

from nablaframe.cli.train import natural


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="studies to bring up to date (default: all)")
    parser.add_argument("--jobs", type=natural, metavar="N", help="single-threaded workers (default: one per core)")


def run(args: argparse.Namespace) -> int:
    from nablaframe.training.workers import use_one_thread, workers

    use_one_thread()
    from nablaframe.studies.pipeline.plan import measure

    with workers(args.jobs) as executor:
        jobs, release = measure(args.names, executor)
    print(f"Ran {jobs} jobs, and sealed release {release}" if jobs else f"Nothing to do for release {release}")
    return 0
