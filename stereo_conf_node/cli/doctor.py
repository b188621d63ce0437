import argparse

from .checks import FAIL, examine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Paste its output into a bug report. The status is 1 if a check fails."


def run(options: argparse.Namespace) -> int:
    failed = False
    for verdict, subject, fact, fix in examine():
        print(
            f"{verdict:5}{subject:15}{fact}" + (f"\n{'':20}fix: {fix}" if fix else ""), flush=True
        )
        failed |= verdict == FAIL
    return int(failed)
