"""A plan's two file forms. Both hold the same document, a format version and a checksum.

JSON: `{"format": "sensorplan", "version": 1, "sha256": …, "plan": …}`. The checksum is of the
document with no white space and keys sorted, so reformatting the file is harmless.
Bytes: `SPLN`, the version, the first 8 bytes of the SHA-256 of what follows, then the document
as a raw LZMA2 stream.
"""

import codecs
import hashlib
import lzma
import os
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from runtime.errors import InputError
from runtime.files import replace_file
from runtime.record import Record

VERSION = 1
MAGIC = b"SPLN"
MAX_DOCUMENT_BYTES = 200_000_000
_FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 6, "dict_size": 1 << 20, "lc": 1, "pb": 0}]
_NUMBER_LIST = re.compile(rb"\[\n[-+.,e\d\s]+\]")
_DAMAGED = "the checksum does not match, so the plan was damaged or edited; plan again"

Document = TypeVar("Document", bound=Record)


class _Envelope(msgspec.Struct):
    format: str
    version: int
    sha256: str = ""
    plan: Any = None


def digest(document: Any) -> str:
    """Return the hash that identifies a plan, whichever form it came in."""
    return hashlib.sha256(msgspec.json.encode(document, order="sorted")).hexdigest()


def to_bytes(document: Record) -> bytes:
    body = lzma.compress(msgspec.json.encode(document), lzma.FORMAT_RAW, filters=_FILTERS)
    return MAGIC + bytes([VERSION]) + hashlib.sha256(body).digest()[:8] + body


def to_json(document: Record) -> bytes:
    envelope = _Envelope("sensorplan", VERSION, digest(document), document)
    text = msgspec.json.format(msgspec.json.encode(envelope), indent=1)
    return _NUMBER_LIST.sub(lambda m: b"".join(m[0].split()).replace(b",", b", "), text) + b"\n"


def parse(data: bytes, kind: type[Document]) -> Document:
    """Decode either form, or raise InputError."""
    try:
        if data.startswith(MAGIC):
            return msgspec.json.decode(_unpack(data), type=kind)
        envelope = msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8), type=_Envelope)
        _check_version(envelope.version)
        document = msgspec.convert(envelope.plan, kind)
    except (msgspec.DecodeError, lzma.LZMAError, UnicodeError, RecursionError) as error:
        raise InputError(f"not a plan ({error}); write one with `sensorplan plan`") from error
    except OverflowError as error:
        raise InputError("the plan holds a number too large to work with; plan again") from error
    if digest(document) != envelope.sha256:
        raise InputError(_DAMAGED)
    return document


def save_document(document: Record, path: str | os.PathLike[str]) -> None:
    path = Path(path)
    replace_file(path, to_bytes(document) if path.suffix.lower() == ".bin" else to_json(document))


def load_document(path: str | os.PathLike[str], kind: type[Document]) -> Document:
    try:
        if Path(path).stat().st_size > MAX_DOCUMENT_BYTES:
            raise InputError(f"not a plan: over {MAX_DOCUMENT_BYTES // 10**6} MB")
        return parse(Path(path).read_bytes(), kind)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _unpack(data: bytes) -> bytes:
    version, checksum, body = data[4:5], data[5:13], data[13:]
    if version:
        _check_version(version[0])
    if hashlib.sha256(body).digest()[:8] != checksum:
        raise InputError(_DAMAGED)
    reader = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=_FILTERS)
    return reader.decompress(body, MAX_DOCUMENT_BYTES)


def _check_version(version: int) -> None:
    if version != VERSION:
        raise InputError(
            f"the plan has format version {version}, and this sensorplan reads {VERSION}; upgrade"
        )
