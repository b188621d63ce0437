from typing import NamedTuple

OK, WARN, FAIL = "ok", "WARN", "FAIL"


class Finding(NamedTuple):
    verdict: str
    subject: str
    fact: str
    fix: str = ""


def warn_if(is_bad: bool, subject: str, fact: str, fix: str) -> Finding:
    return Finding(WARN, subject, fact, fix) if is_bad else Finding(OK, subject, fact)
