"""Decides whether a render agrees with Helm's, which may vary between runs."""

import collections
import enum
import itertools
import os.path
import re
from collections.abc import Iterator

from programs import Output

# Some output, such as the order of two keys, is often the same twice by chance.
HELM_RUNS = 10


class Verdict(enum.Enum):
    SAME = "the same bytes"
    SAME_MASKED = "the same apart from what varies between runs of Helm"
    SAME_REORDERED = "the same lines, in an order that varies between runs of Helm"
    BOTH_FAIL = "both fail"
    DIFFERENT = "different output"
    ONLY_HELM_FAILS = "only Helm fails"
    ONLY_CHARTHOUSE_FAILS = "only Charthouse fails"

    @property
    def is_difference(self) -> bool:
        return self in (Verdict.DIFFERENT, Verdict.ONLY_HELM_FAILS, Verdict.ONLY_CHARTHOUSE_FAILS)


def judge(ours: Output, helm: Iterator[Output]) -> tuple[Verdict, Output]:
    """Returns the verdict, and the output of Helm's first run."""
    first = next(helm)
    if not first.ok:
        return Verdict.ONLY_HELM_FAILS if ours.ok else Verdict.BOTH_FAIL, first
    if not ours.ok:
        return Verdict.ONLY_CHARTHOUSE_FAILS, first
    if ours == first:
        return Verdict.SAME, first
    runs = [first.text]
    for again in itertools.islice(helm, HELM_RUNS - 1):
        runs.append(again.text)
        if ours == again or agrees_when_masked(ours.text, runs):
            return Verdict.SAME_MASKED, first
        if again != first and line_counts(again) == line_counts(first) == line_counts(ours):
            return Verdict.SAME_REORDERED, first
    return Verdict.DIFFERENT, first


def line_counts(output: Output) -> collections.Counter[bytes]:
    return collections.Counter(output.text.split(b"\n"))


def agrees_when_masked(ours: bytes, runs: list[bytes]) -> bool:
    lines = ours.split(b"\n")
    theirs = [run.split(b"\n") for run in runs]
    theirs = [run for run in theirs if len(run) == len(lines)]
    return bool(theirs) and all(map(line_agrees, lines, zip(*theirs)))


def line_agrees(ours: bytes, theirs: tuple[bytes, ...]) -> bool:
    """A line that varies must keep its indentation and key, and roughly its length."""
    if ours in theirs or len(set(theirs)) == 1:
        return ours in theirs
    key = re.match(rb" *(- )?(\S+: )?", os.path.commonprefix(theirs))
    lengths = [len(line) for line in theirs]
    is_as_long = min(lengths) * 0.95 - 12 <= len(ours) <= max(lengths) * 1.05 + 12
    return key is not None and ours.startswith(key.group()) and is_as_long
