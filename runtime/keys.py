"""The network key, its file, and the keys derived from it.

Each derived key is HMAC-SHA256 of a label under the network key, so a captured node gives away
nothing but its own key.
"""

import hmac
import os
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from runtime.errors import InputError
from runtime.files import replace_file

VERSION = 1
_FILE = re.compile(rb"(?:\xef\xbb\xbf)?\s*sensorplan-key\s+(\d{1,9})\s+(\S+)\s*")
_SECRET = re.compile(rb"[0-9a-fA-F]{64}")


@dataclass(frozen=True)
class Keys:
    secret: bytes = field(repr=False)

    @classmethod
    def generate(cls) -> "Keys":
        return cls(secrets.token_bytes(32))

    def node(self, node_id: str) -> bytes:
        """Return the key that one node shares with the station."""
        return self.derive(b"node:" + node_id.encode())

    @property
    def deploy(self) -> bytes:
        """The key that signs deploys. No node holds it."""
        return self.derive(b"deploy")

    def derive(self, label: bytes) -> bytes:
        return hmac.digest(self.secret, label, "sha256")


def create_keys(path: Path) -> Keys:
    """Write a new key file that only its owner can read. An existing one is never replaced."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and nodes may hold keys derived from it; it was kept")
    keys = Keys.generate()
    replace_file(path, f"sensorplan-key {VERSION} {keys.secret.hex()}\n".encode(), 0o600)
    return keys


def load_keys(path: Path) -> Keys:
    try:
        with path.open("rb") as file:
            shared = os.name == "posix" and os.fstat(file.fileno()).st_mode & 0o077
            found = _FILE.fullmatch(file.read(1024))
    except FileNotFoundError as error:
        raise InputError(
            f"{path}: no such key file; name the network's key with --key-file, or make a new"
            " network's with `sensorplan key`"
        ) from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if found and int(found[1]) != VERSION:
        raise InputError(
            f"{path}: the key has format version {int(found[1])}, and this sensorplan reads"
            f" {VERSION}; upgrade"
        )
    if not found or not _SECRET.fullmatch(found[2]):
        raise InputError(f"{path}: not a sensorplan key file, or a damaged one; restore your copy")
    if shared:
        raise InputError(f"{path}: other users can get at this key; run `chmod 600` on it")
    return Keys(bytes.fromhex(found[2].decode()))
