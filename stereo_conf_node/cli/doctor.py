import argparse

from ..doctor import examine
from ..doctor.finding import FAIL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Paste its output into a bug report. The status is 1 if a check fails."


def run(options: argparse.Namespace) -> int:
    failed = False
    for verdict, subject, fact, fix in examine():
        print(f"{verdict:5}{subject:15}{fact}", flush=True)
        if fix:
            print(f"{'':20}fix: {fix}", flush=True)
        failed |= verdict == FAIL
    return int(failed)
