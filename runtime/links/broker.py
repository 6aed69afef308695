"""A connection to an MQTT broker that looks after itself.

It speaks 3.1.1 with a clean session, and relies on nothing that the broker keeps: after every
reconnection it subscribes again, and publishes again what it had asked to be retained.
"""

import logging
import secrets
import socket
import ssl
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from runtime.errors import InputError, OperationError
from runtime.links.address import PASSWORD_VARIABLE, BrokerAddress

log = logging.getLogger(__name__)

Listener = Callable[[str, bytes, bool], None]
CONNECT_S = 30.0  # A refusal comes at once; this bounds only a broker that says nothing.
LONGEST_BACKOFF_S = 8
MAX_UNACKNOWLEDGED = 10_000  # Bounds the memory that a stalled connection can take.


class Broker:
    """`presence` names a topic that says `online` while we are connected, and else `offline`."""

    def __init__(self, address: BrokerAddress, presence: str | None = None) -> None:
        self.address = address
        self.ready = threading.Event()
        self.trouble = ""
        self._presence = presence
        self._settled = threading.Event()
        self._lock = threading.RLock()
        self._listeners: dict[str, list[Listener]] = {}
        self._retained: dict[str, bytes] = {}
        self._awaited: set[int | None] = set()
        self._quiet = True
        # A fixed client id would make two stations evict each other for ever.
        client = Client(CallbackAPIVersion.VERSION2, f"sensorplan{secrets.token_hex(6)}")
        client.on_socket_open = _send_at_once
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_subscribe = self._on_subscribe
        client.on_disconnect = self._on_disconnect
        client.reconnect_delay_set(1, LONGEST_BACKOFF_S)
        client.max_queued_messages_set(MAX_UNACKNOWLEDGED)
        client.username_pw_set(address.user, address.password)
        if address.tls:
            client.tls_set_context(_tls(address))
        if presence:
            client.will_set(presence, b"offline", qos=1, retain=True)
            self._retained[presence] = b"online"
        self._client = client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self, patient: bool = False) -> None:
        """Connect. A `patient` caller goes on without the broker, and gets it when it comes."""
        self._client.connect_async(self.address.host, self.address.port, self.address.keepalive_s)
        self._quiet = not patient
        self._client.loop_start()
        self._settled.wait(CONNECT_S)
        if not (patient or self.ready.is_set()):
            trouble = self.trouble or f"{self.address} does not answer; is it an MQTT broker?"
            self.close()
            raise OperationError(trouble)
        self._quiet = False

    def close(self) -> None:
        self._quiet = True
        if self._presence and self.ready.is_set():
            with suppress(RuntimeError, ValueError):  # The connection broke meanwhile.
                self._client.publish(self._presence, b"offline", 1, True).wait_for_publish(2)
        self._client.disconnect()
        with suppress(AttributeError):  # paho joins a thread that may have just cleared itself.
            self._client.loop_stop()
        self._client.__del__()  # The only way to close its wake-up sockets.
        self.ready.clear()

    def subscribe(self, topics: str, listener: Listener) -> None:
        """Have `listener(topic, payload, retained)` called, on the network's thread."""
        with self._lock:
            listeners = self._listeners.setdefault(topics, [])
            listeners.append(listener)
            if len(listeners) == 1:
                self._client.message_callback_add(topics, lambda _, __, m: _tell(listeners, m))
            if self._client.is_connected():
                self._client.subscribe(topics)

    def publish(self, topic: str, payload: bytes) -> bool:
        """Send at most once. False means that the message certainly did not leave."""
        if not self.ready.is_set():
            return False
        return self._client.publish(topic, payload).rc == MQTTErrorCode.MQTT_ERR_SUCCESS

    def retain(self, topic: str, payload: bytes) -> None:
        """Make `payload` the topic's lasting value, now or on reconnecting. Empty clears it."""
        with self._lock:
            self._retained[topic] = payload
            if self.ready.is_set():
                self._client.publish(topic, payload, qos=1, retain=True)

    def _on_connect(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            mend = f"check the user, and the password in password_file or {PASSWORD_VARIABLE}"
            self._fail(f"{self.address} refused us ({reason}); {mend}")
            return
        with self._lock:
            self._awaited = {client.subscribe(topics)[1] for topics in self._listeners}
            if not self._awaited:
                self._become_ready()

    def _on_subscribe(
        self, _: Client, __: Any, mid: int, codes: list[ReasonCode], ___: Any
    ) -> None:
        if any(code.is_failure for code in codes):
            log.warning("%s refused a subscription; check its access list", self.address)
        with self._lock:
            if mid in self._awaited:
                self._awaited.remove(mid)
                if not self._awaited:
                    self._become_ready()

    def _become_ready(self) -> None:
        if self.trouble:
            log.info("connected to %s", self.address)
        self.trouble = ""
        self.ready.set()
        self._settled.set()
        for topic, payload in self._retained.items():
            self._client.publish(topic, payload, qos=1, retain=True)

    def _on_connect_fail(self, *_: Any) -> None:
        error = sys.exception()  # paho calls this from its `except`, and passes no cause.
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = f"its certificate is not trusted ({error.verify_message}); see the option ca="
        elif isinstance(error, ssl.SSLError | ConnectionResetError) and self.address.tls:
            cause = "the TLS handshake failed; does this port speak TLS?"
        else:
            cause = str(getattr(error, "strerror", None) or error)
        self._fail(f"cannot reach {self.address}: {cause}")

    def _on_disconnect(self, *_: Any) -> None:
        if self.ready.is_set():
            self._fail(f"lost {self.address}")
        elif "refused us" not in self.trouble:
            need = "a client certificate (cert= and key=)" if self.address.tls else "mqtts://"
            self._fail(f"{self.address} closed the connection; does it need {need}?")

    def _fail(self, trouble: str) -> None:
        self.ready.clear()
        if trouble != self.trouble and not self._quiet:
            log.warning("%s (trying again)", trouble)
        self.trouble = trouble
        self._settled.set()


def _tell(listeners: list[Listener], message: MQTTMessage) -> None:
    for listener in listeners:
        try:
            listener(message.topic, bytes(message.payload), bool(message.retain))
        except Exception:  # It would end paho's thread, and leave the client looking connected.
            log.exception("a message could not be handled")


def _send_at_once(_: Client, __: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _tls(address: BrokerAddress) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=address.ca)
    except ssl.SSLError:
        raise InputError(f"{address.ca}: not a certificate in PEM form") from None
    if address.cert:
        try:
            context.load_cert_chain(address.cert, address.key, password="")
        except ssl.SSLError:
            raise InputError(
                f"{address.cert}: cert and key must be a matching pair in PEM form, "
                "and the key must have no passphrase"
            ) from None
    return context
