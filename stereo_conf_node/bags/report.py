"""What `bag` says at its end: what became of every pair and every message."""

from pathlib import Path
from typing import Iterator

from ..stream.health import skew_advice
from ..stream.parameters import Options
from .reprocess import Reprocessor
from .source import Choice, Source

_REASONS_SHOWN, _DAMAGE_SHOWN = 5, 20


def summary(
    source: Source, job: Reprocessor, is_carried: Choice, options: Options, interrupted: bool
) -> Iterator[str]:
    pairer = job.intake.pairer
    yield (
        f"{pairer.paired} pairs, {pairer.unpaired} unpaired images, {job.intake.skipped} skipped "
        f"on purpose, {job.refusals.total} refused."
    )
    for what, tally in (
        ("refused", job.refusals),
        ("messages unused", job.bad_messages),
        ("frames", job.remarks),
    ):
        shown = tally.most_common(_REASONS_SHOWN)
        yield from (f"  {count} {what}: {reason}" for reason, count in shown)
        rest = tally.total - sum(count for _, count in shown)
        if rest:
            yield f"  {rest} {what}: other reasons"
    if not pairer.paired and pairer.skew is not None:
        yield f"  {skew_advice(pairer.skew, options)}"
    if not interrupted:
        # The last figure is what remains, so no message can go uncounted.
        unwanted = sum(count for topic, count in source.read.items() if not is_carried(topic))
        yield (
            f"{source.messages_read} messages read: {job.copied} copied, {unwanted} replaced or "
            f"left out by --carry, {source.messages_read - job.copied - unwanted} skipped."
        )


def losses(
    source: Source, job: Reprocessor, is_carried: Choice, output: Path, interrupted: bool
) -> Iterator[str]:
    yield from (f"Note: {note}." for note in source.notes)
    renamed = [f"{old} is {new}" for new, old in source.recorded_names.items() if is_carried(new)]
    if renamed:
        more = f", and likewise {len(renamed) - 1} more" * (len(renamed) > 1)
        yield f"Note: so that ROS 2 accepts the name, {renamed[0]}{more}."
    if source.damage:
        yield "The input is damaged:"
        yield from (f"  {one}" for one in source.damage[:_DAMAGE_SHOWN])
        if len(source.damage) > _DAMAGE_SHOWN:
            yield f"  and {len(source.damage) - _DAMAGE_SHOWN} more"
    reached = f"bag time {job.last_time / 1e9:.3f} s"
    if interrupted:
        yield (
            f"Stopped at {reached}: interrupted. "
            f"The {job.frames} frames before that are in {output}."
        )
    elif source.damage:
        yield f"The {job.frames} frames that are intact, up to {reached}, are in {output}."
    if job.bad_messages.total:
        yield f"{job.bad_messages.total} of the pair's messages could not be used."
    if job.frames == job.refusals.total:
        yield "No frame was usable."
