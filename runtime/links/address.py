"""What a link's URL says. No message here repeats the URL, which may hold a mistyped password."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from runtime.errors import InputError

PASSWORD_VARIABLE = "SENSORPLAN_MQTT_PASSWORD"
DEFAULT_PREFIX = "sensorplan"
_SWITCH = {"on": True, "1": True, "true": True, "off": False, "0": False, "false": False}
_NO_PASSWORD = (
    "a password does not belong in a URL, where other users of the machine can see it; "
    f"put it in a file and add ?password_file=PATH, or set {PASSWORD_VARIABLE}"
)


@dataclass(frozen=True, slots=True)
class BrokerAddress:
    """`mqtt[s]://[USER@]HOST[:PORT][/PREFIX][?OPTION=VALUE&…]`"""

    host: str
    port: int = 1883
    tls: bool = False
    prefix: str = DEFAULT_PREFIX
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    ca: Path | None = None
    cert: Path | None = None
    key: Path | None = None
    keepalive_s: int = 15
    timeout_s: float = 2.0

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}/{self.prefix}"

    def topic(self, *levels: str) -> str:
        """Return a topic under the prefix. Each level stays one level, whatever text it holds."""
        return "/".join([self.prefix, *(quote(level, safe="") for level in levels)])


@dataclass(frozen=True, slots=True)
class PortAddress:
    """`serial:PORT[?OPTION=VALUE&…]`, where PORT is anything that pyserial opens."""

    port: str
    baud: int = 115_200
    dtr: bool = True
    rts: bool = True
    handshake: bool = True
    timeout_s: float = 2.0

    def __str__(self) -> str:
        return f"serial:{self.port}"


def parse_link(url: str) -> BrokerAddress | PortAddress:
    scheme, _, rest = url.strip().partition(":")
    if scheme.lower() in ("mqtt", "mqtts"):
        return parse_broker(url)
    if scheme.lower() == "serial":
        return _parse_port(rest)
    raise InputError(
        "a link is mqtt://HOST, mqtts://HOST or serial:PORT, as in serial:/dev/ttyUSB0"
    )


def parse_broker(url: str) -> BrokerAddress:
    before_host = url.partition("//")[2].rpartition("@")[0]
    if ":" in before_host and "=" not in before_host.partition(":")[2].partition("?")[2]:
        raise InputError(_NO_PASSWORD)
    try:
        parts = urlsplit(url.strip(), allow_fragments=False)
        host, port = parts.hostname, parts.port
        (host or "").encode("idna")
    except ValueError:
        raise InputError("the broker's host or port is malformed; write mqtt://HOST:1883") from None
    if parts.password is not None:
        raise InputError(_NO_PASSWORD)
    if parts.scheme not in ("mqtt", "mqtts") or not host:
        raise InputError("a broker is mqtt://HOST or mqtts://HOST, as in mqtt://localhost")
    options = _options(parts.query)
    _refuse_unknown(options, "password_file", "ca", "cert", "key", "keepalive", "timeout")
    tls, user = parts.scheme == "mqtts", unquote(parts.username) if parts.username else None
    if not tls and options.keys() & {"ca", "cert", "key"}:
        raise InputError("ca, cert and key are for TLS; write mqtts:// for mqtt://")
    if "key" in options and "cert" not in options:
        raise InputError("a client's key needs its certificate; add &cert=PATH")
    if "password_file" in options and user is None:
        raise InputError("password_file needs a user, as in mqtt://USER@HOST")
    return BrokerAddress(
        host=host,
        port=port or (8883 if tls else 1883),
        tls=tls,
        prefix=_prefix(parts.path),
        user=user,
        password=_password(options) if user else None,
        ca=_file(options, "ca"),
        cert=_file(options, "cert"),
        key=_file(options, "key"),
        keepalive_s=int(_number(options, "keepalive", 15, 1, 65_535)),
        timeout_s=_timeout(options),
    )


def _parse_port(text: str) -> PortAddress:
    port, _, query = text.partition("?")
    port = port.removeprefix("//") if port.startswith("///") else port
    if not port:
        raise InputError("serial: needs a port, as in serial:/dev/ttyUSB0 or serial:COM3")
    options, ours = _options(query), ("baud", "dtr", "rts", "handshake", "timeout")
    if "://" not in port:
        _refuse_unknown(options, *ours)
    elif theirs := [pair for pair in query.split("&") if pair and pair.split("=")[0] not in ours]:
        port += "?" + "&".join(theirs)
    baud = int(_number(options, "baud", 115_200, 50, 100_000_000))
    dtr, rts, handshake = (_on(options, name) for name in ("dtr", "rts", "handshake"))
    return PortAddress(port, baud, dtr, rts, handshake, _timeout(options))


def _options(query: str) -> dict[str, str]:
    # Not parse_qsl, which would read a + in a file's name as a space.
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return {name: unquote(value) for name, _, value in pairs}


def _refuse_unknown(options: dict[str, str], *known: str) -> None:
    for name in options.keys() - known:
        if name.lower().startswith("pass"):
            raise InputError(_NO_PASSWORD)
        raise InputError(f"the link has no option {name!r}; it takes {', '.join(known)}")


def _prefix(path: str) -> str:
    prefix = unquote(path).strip("/") or DEFAULT_PREFIX
    if prefix.startswith("$") or set(prefix) & set("+#") or not prefix.isprintable():
        raise InputError("a topic prefix cannot hold + or #, or start with $")
    return prefix


def _password(options: dict[str, str]) -> str | None:
    path = _file(options, "password_file")
    if path is None:
        return os.environ.get(PASSWORD_VARIABLE)
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except UnicodeError:
        raise InputError(f"{path}: save the password as UTF-8 text") from None


def _file(options: dict[str, str], name: str) -> Path | None:
    if name not in options:
        return None
    path = Path(options[name]).expanduser()
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113 (never raises)
        shown = "" if name == "password_file" else f" {path}"
        raise InputError(f"the link's {name}{shown} is not a file that this user can read")
    return path


def _timeout(options: dict[str, str]) -> float:
    return _number(options, "timeout", 2.0, 0.001, 86_400)


def _number(options: dict[str, str], name: str, default: float, low: float, high: float) -> float:
    try:
        number = float(options.get(name, str(default)).removesuffix("s"))
        if low <= number <= high:
            return number
    except ValueError:
        pass
    unit = "" if name == "baud" else " of seconds"
    raise InputError(f"the link's {name} must be a number{unit} from {low} to {high}")


def _on(options: dict[str, str], name: str) -> bool:
    value = options.get(name, "on").lower()
    if value not in _SWITCH:
        raise InputError(f"the link's {name} must be on or off")
    return _SWITCH[value]
