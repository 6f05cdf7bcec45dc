"""`llamake step`: what each rule runs."""

import argparse
import importlib
import logging
import pkgutil
from pathlib import Path

from llamake import steps
from llamake.base.errors import LlamakeError, explain
from llamake.graph.job import Job

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("step", choices=[module.name for module in pkgutil.iter_modules(steps.__path__)])
    parser.add_argument("arguments", nargs="*")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--log", type=Path, help="the job's log; with it, the job enters reports/run.json")


def run(args: argparse.Namespace) -> None:
    step = importlib.import_module(f"llamake.steps.{args.step}")
    if not args.log:
        step.run(Job(args.step, args.threads), *args.arguments)
        return
    job = Job("/".join([args.step, *args.arguments]), args.threads)
    args.log.parent.mkdir(parents=True, exist_ok=True)
    logging.getLogger("llamake").addHandler(logging.FileHandler(args.log, "w", encoding="utf-8"))
    try:
        step.run(job, *args.arguments)
    except (LlamakeError, OSError) as error:
        message = explain(error)
        log.debug("%s", message)
        job.record(message)
        raise LlamakeError(f"{message.removeprefix('error: ')}\n  log: {args.log.absolute()}") from None
    job.record()
