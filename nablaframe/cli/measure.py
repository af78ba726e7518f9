import argparse

from nablaframe.cli.train import natural


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="studies to bring up to date (default: all)")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=natural, metavar="N", help="single-threaded workers (default: one per core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="send the jobs to this Dask cluster instead")


def run(args: argparse.Namespace) -> int:
    from nablaframe.training.workers import use_one_thread, workers

    use_one_thread()
    if args.scheduler is not None:
        from nablaframe.studies.pipeline.cluster import cluster
    from nablaframe.studies.pipeline.plan import measure

    with workers(args.jobs) if args.scheduler is None else cluster(args.scheduler) as executor:
        jobs, release = measure(args.names, executor)
    print(f"Ran {jobs} jobs, and sealed release {release}" if jobs else f"Nothing to do for release {release}")
    return 0
