"""`llamake step`: what each rule runs."""

import argparse
import importlib
import logging
from pathlib import Path

from llamake import steps
from llamake.base.errors import LlamakeError, explain
from llamake.graph.job import Job

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("step", choices=steps.MODULES)
    parser.add_argument("arguments", nargs="*")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--log", type=Path, help="the job's log; with it, the job enters reports/run.json")


def run(args: argparse.Namespace) -> None:
    step = getattr(importlib.import_module(f"llamake.steps.{steps.MODULES[args.step]}"), args.step)
    if not args.log:
        step(Job(args.step, args.threads), *args.arguments)
        return
    job = Job("/".join([args.step, *args.arguments]), args.threads)
    args.log.parent.mkdir(parents=True, exist_ok=True)
    logging.getLogger("llamake").addHandler(logging.FileHandler(args.log, "w", encoding="utf-8"))
    try:
        job.begin(str(args.log))
        step(job, *args.arguments)
        job.end(str(args.log))
    except (LlamakeError, OSError) as error:
        message = explain(error)
        log.debug("%s", message)
        job.record(message)
        raise LlamakeError(f"{message.removeprefix('error: ')}\n  log: {args.log.absolute()}") from None
    job.record()
