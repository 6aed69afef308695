"""Orders and their replies as files in a state folder, for a station that has no broker."""

import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

FOLDER_NAME = "inbox"
ORDER, REPLY = ".order", ".reply"


def post(inbox: Path, client: str, suffix: str, message: bytes) -> None:
    """Leave a message, which appears whole or not at all."""
    draft = inbox / f"{client}.{time.monotonic_ns():020}.{secrets.token_hex(2)}.draft"
    try:
        draft.write_bytes(message)
        draft.chmod(0o644)  # The two ends may be different users. The state folder is private.
        draft.replace(draft.with_suffix(suffix))
    finally:
        draft.unlink(missing_ok=True)


def collect(inbox: Path, client: str, suffix: str) -> Iterator[tuple[str, bytes]]:
    """Take the messages of one client, or of all for `*`, each with its client's name."""
    for path in sorted(inbox.glob(f"{client}.*{suffix}")):
        with suppress(OSError):
            message = path.read_bytes()
            path.unlink()
            yield path.name.partition(".")[0], message


def clear(inbox: Path, client: str, suffix: str) -> None:
    for _ in collect(inbox, client, suffix):
        pass
