"""The one error that reaches users without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_LISTED_CHOICES = 30
MAX_QUOTED_LENGTH = 200


class UserError(Exception):
    """An error that the user can fix. The message names the file or key, the cause and the remedy."""


def shorten_text(text: str) -> str:
    """Truncate a user's text for quotation in a message."""
    return text if len(text) <= MAX_QUOTED_LENGTH else f"{text[:40]}... ({len(text):,} characters)"


def make_unknown_name_error(kind: str, name: str, choices: Iterable[str]) -> UserError:
    """Return an error for an unknown name, with the closest of `choices` as a suggestion."""
    name = shorten_text(name)
    valid = {choice.casefold(): choice for choice in sorted(choices)}
    message = f"Unknown {kind} '{name}'."
    if nearest := get_close_matches(name.casefold(), valid, n=1, cutoff=0.4):
        message += f" Did you mean '{valid[nearest[0]]}'?"
    if 0 < len(valid) <= MAX_LISTED_CHOICES:
        message += f" Choose from: {', '.join(valid.values())}."
    return UserError(message)


def make_divergence_error(symptom: str) -> UserError:
    return UserError(
        f"{symptom}. The last good checkpoint is kept. Start again with a lower train.lr, in another out=."
    )
