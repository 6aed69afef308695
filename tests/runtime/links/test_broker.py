import socket
import subprocess
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from runtime.errors import InputError, OperationError
from runtime.links.address import PASSWORD_VARIABLE, parse_link
from runtime.links.broker import Broker
from runtime.links.mqtt import MOST_WAITING, MqttLink
from tests.brokers import Listener, Mosquitto, free_port, wait_for
from tests.micropython import on_broker
from tests.programs import program

SHIPPED = Path(__file__).parents[3] / "deploy"
USERS = ["station", "operator", "dashboard", "emulator", "n1", "n2"]


def connect(url):
    with Broker(parse_link(url)) as broker:
        broker.start()
        return broker.ready.is_set()


def echoes(listener, topic="ping"):
    count = len(listener.payloads(topic))
    return wait_for(
        lambda: listener.broker.publish(topic, b"") and len(listener.payloads(topic)) > count
    )


def test_an_absent_broker_is_named():
    port = free_port()
    with pytest.raises(OperationError, match=f"cannot reach mqtt://127.0.0.1:{port}.*refused"):
        connect(f"mqtt://127.0.0.1:{port}")


def test_a_patient_client_gets_the_broker_when_it_comes(tmp_path):
    mosquitto = Mosquitto(tmp_path)
    with Broker(parse_link(mosquitto.url), presence="here") as early:
        early.start(patient=True)
        early.retain("answer", b"stale")
        early.retain("answer", b"fresh")
        assert not early.publish("lost", b"")
        with mosquitto, Listener(mosquitto.url, "#") as listener:
            wait_for(lambda: len(listener.heard) == 2)
            assert dict(listener.heard) == {"here": b"online", "answer": b"fresh"}
            early.close()
            wait_for(lambda: listener.heard[-1] == ("here", b"offline"))


def test_scenario_5_a_burst_bad_bytes_and_a_failing_listener_leave_the_connection_up(broker):
    with Listener(broker.url, "ping") as listener, Listener(broker.url) as talker:
        link = MqttLink(listener.broker)
        listener.broker.subscribe("text", lambda _, payload, __: payload.decode())
        echoes(listener)
        talker.broker.publish("text", b"\xff\xfe")
        for count in range(MOST_WAITING + 100):
            talker.broker.publish("sensorplan/node/a/reply", b"\xff%d" % count)
        wait_for(lambda: talker.broker.publish("ping", b"end") and b"end" in listener.payloads())
        frames = list(iter(lambda: link.receive(0), None))
        assert 0 < len(frames) <= MOST_WAITING
        assert not listener.broker.trouble


class StallingProxy:
    """Forwards to a broker. After `stall`, the open stream passes one more byte and goes quiet."""

    def __init__(self, port):
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._server.getsockname()[1]}"
        self.streams, self._stalled = [], ()
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def stall(self):
        self._stalled = self.streams[-1]

    def close(self):
        for end in (self._server, *(end for stream in self.streams for end in stream)):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def _accept(self, port):
        with suppress(OSError):
            while True:
                ends = (self._server.accept()[0], socket.create_connection(("127.0.0.1", port)))
                self.streams.append(ends)
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._pump, args=pair, daemon=True).start()

    def _pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(4096):
                if self._stalled and sink is self._stalled[0]:
                    sink.sendall(data[:1])
                    return
                sink.sendall(data)


def test_scenario_7_a_stream_stalled_in_mid_packet_is_replaced(broker):
    with ExitStack() as stack:
        proxy = StallingProxy(broker.port)
        stack.callback(proxy.close)
        listener = stack.enter_context(Listener(f"{proxy.url}?keepalive=2", "ping"))
        echoes(listener)
        streams = len(proxy.streams)
        proxy.stall()
        listener.broker.publish("ping", b"cut short")
        wait_for(lambda: len(proxy.streams) > streams)
        echoes(listener)
        assert b"cut short" not in listener.payloads()


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """An authority, and the certificates that it signed for the broker and for `station`."""
    folder = tmp_path_factory.mktemp("pki")

    def certify(name, *options):
        command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj"
        files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
        arguments = [program("openssl"), *command.split(), f"/CN={name}", *files, *options]
        subprocess.run(arguments, cwd=folder, check=True, capture_output=True)

    certify("ca", "-addext", "keyUsage=keyCertSign")
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    certify("broker", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    certify("station", *signed)
    return folder


def shipped_broker(folder, pki=None, marks=0):
    """The shipped configuration on one listener, with its first few commented settings in force."""
    passwords = folder / "sensorplan.passwords"
    passwords.write_text("".join(f"{user}:hunter2\n" for user in USERS))
    subprocess.run([program("mosquitto_passwd"), "-U", passwords], check=True, capture_output=True)
    (folder / "sensorplan.acl").write_bytes((SHIPPED / "sensorplan.acl").read_bytes())
    text = (SHIPPED / "mosquitto.conf").read_text().replace("/etc/mosquitto/certs", str(pki))
    lines = text.replace("/etc/mosquitto", str(folder)).splitlines()
    lines = [line for line in lines if not line.startswith(("listener", "#listener", "# "))]
    marked = [line[1:] for line in lines if line.startswith("#")]
    return Mosquitto(folder, "\n".join([*lines, *marked[:marks]]))


def test_the_shipped_broker_wants_the_right_password(tmp_path, monkeypatch):
    with shipped_broker(tmp_path) as broker:
        url = f"mqtt://station@127.0.0.1:{broker.port}"
        monkeypatch.setenv(PASSWORD_VARIABLE, "hunter3")
        for wrong in (broker.url, url):
            with pytest.raises(OperationError, match="refused us") as refusal:
                connect(wrong)
            assert "hunter" not in str(refusal.value)
        monkeypatch.setenv(PASSWORD_VARIABLE, "hunter2")
        assert connect(url)


def test_the_shipped_access_list_allows_these_paths_and_no_other(tmp_path, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, "hunter2")
    watchers = {"operator", "dashboard"}
    allowed = {
        "node/n1/request": ({"station"}, {"n1", "emulator"}),
        "node/n1/reply": ({"n1", "emulator"}, {"station"}),
        "order": ({"operator"}, {"station"}),
        "receipt": ({"station"}, {"operator"}),
        "ask/four": ({"dashboard"}, {"station"}),
        "answer/four": ({"station"}, watchers),
        "next/four": ({"station"}, watchers),
        "event/four": ({"station"}, watchers),
        "station/1f/trouble": ({"station"}, watchers),
    }
    with shipped_broker(tmp_path) as broker, ExitStack() as stack:
        clients = {
            user: stack.enter_context(Listener(f"mqtt://{user}@127.0.0.1:{broker.port}", "#"))
            for user in USERS
        }
        # Each user's own node topics serve as markers that all before them has been dealt with.
        for user, client in clients.items():
            for topic in allowed:
                client.broker.publish(f"sensorplan/{topic}", user.encode())
            client.broker.publish(f"sensorplan/node/{user}/reply", b"sent")
        wait_for(lambda: clients["station"].payloads().count(b"sent") == len(USERS))
        for user, client in clients.items():
            clients["station"].broker.publish(f"sensorplan/node/{user}/request", b"end")
            wait_for(lambda c=client, u=user: b"end" in c.payloads(f"sensorplan/node/{u}/"))
    paths = {
        (payload.decode(), topic.removeprefix("sensorplan/"), reader)
        for reader, client in clients.items()
        for topic, payload in client.heard
        if payload not in (b"sent", b"end")
    }
    assert paths == {
        (writer, topic, reader)
        for topic, (writers, readers) in allowed.items()
        for writer in writers
        for reader in readers
    }


# paho leaves the socket of a failed handshake to the garbage collector.
@pytest.mark.filterwarnings("ignore:unclosed <ssl.SSLSocket:ResourceWarning")
def test_tls_verifies_the_authority_and_the_name(tmp_path, pki, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, "hunter2")
    with shipped_broker(tmp_path, pki, marks=2) as broker:
        assert connect(f"mqtts://station@127.0.0.1:{broker.port}?ca={pki}/ca.crt")
        with pytest.raises(OperationError, match="not trusted"):
            connect(f"mqtts://station@127.0.0.1:{broker.port}")
        with pytest.raises(OperationError, match=r"not trusted.*mismatch"):
            connect(f"mqtts://station@localhost:{broker.port}?ca={pki}/ca.crt")
        with pytest.raises(OperationError, match="mqtts://"):
            connect(broker.url)


def test_a_client_certificate_stands_for_the_password(tmp_path, pki):
    with shipped_broker(tmp_path, pki, marks=5) as broker:
        url = f"mqtts://127.0.0.1:{broker.port}?ca={pki}/ca.crt"
        assert connect(f"{url}&cert={pki}/station.crt&key={pki}/station.key")
        with pytest.raises(OperationError, match="client certificate"):
            connect(url)
        with pytest.raises(InputError, match="matching pair"):
            connect(f"{url}&cert={pki}/station.crt&key={pki}/broker.key")


def test_a_board_speaks_tls_with_a_client_certificate(tmp_path, pki):
    files = f"cafile {pki}/ca.crt\ncertfile {pki}/broker.crt\nkeyfile {pki}/broker.key"
    with Mosquitto(tmp_path, f"allow_anonymous true\nrequire_certificate true\n{files}") as broker:
        url = f"mqtts://127.0.0.1:{broker.port}?ca={pki}/ca.crt"
        url += f"&cert={pki}/station.crt&key={pki}/station.key"
        with on_broker(tmp_path, url) as (_, read):
            assert read() == 1
