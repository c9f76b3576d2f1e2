"""What every job says of a correction for partial verification."""

from sensspec.counts.scarce_truth import PartlyVerified
from sensspec.measures.corrected import unchecked_note
from sensspec.prose.writer import Writer


def write_correction(writer: Writer, lead: str | None = None) -> None:
    writer.say(
        lead,
        "The verified cases of each call are weighed up to all the cases of that call. This holds "
        "only if chance or the call alone decided which were verified.",
    )
    writer.methods.append(
        "Estimates were corrected for partial verification (Begg and Greenes 1983), assuming that "
        "verification depended on the test's result alone."
    )


def what_to_verify(table: PartlyVerified) -> str:
    """For a table in which one kind of call has no verified case."""
    (kind,) = table.unchecked_calls
    calls = table.calls.flagged if kind == "positive" else table.calls.cleared
    return f"{unchecked_note(table).capitalize()}: verify a random sample of the {calls:,}."
