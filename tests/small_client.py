"""A QoS 0 client for MicroPython with the calls of `umqtt.simple`, which no package index has.

Like it, this reads and writes through `sock` in small pieces and waits without a time limit.
"""

import socket


def field(text):
    text = text.encode() if isinstance(text, str) else text
    return len(text).to_bytes(2, "big") + text


class Client:
    def __init__(self, name, host, port, user, password, keepalive, ssl):
        self.sock, self.host, self.port, self.ssl = None, host, port, ssl
        flags, login = (b"\xc2", field(user) + field(password)) if user else (b"\x02", b"")
        self.greeting = b"\0\4MQTT\4" + flags + keepalive.to_bytes(2, "big") + field(name) + login

    def connect(self, timeout):
        self.sock = socket.socket()
        self.sock.settimeout(timeout)
        self.sock.connect(socket.getaddrinfo(self.host, self.port)[0][-1])
        if self.ssl:
            self.sock = self.ssl.wrap_socket(self.sock, server_hostname=self.host)
        self.put(0x10, self.greeting)
        assert self.sock.read(4) == b"\x20\2\0\0"

    def put(self, kind, body):
        head = (
            [kind, len(body)] if len(body) < 128 else [kind, len(body) % 128 + 128, len(body) >> 7]
        )
        self.sock.write(bytearray(head) + b"spare", len(head))
        self.sock.write(body)

    def set_callback(self, callback):
        self.callback = callback

    def subscribe(self, topic):
        self.put(0x82, b"\0\1" + field(topic) + b"\0")
        while self.wait_msg() != 0x90:
            pass

    def publish(self, topic, payload):
        self.put(0x30, field(topic) + payload)

    def ping(self):
        self.put(0xC0, b"")

    def wait_msg(self):
        kind, size, shift, byte = self.sock.read(1)[0], 0, 0, 128
        self.sock.setblocking(True)
        while byte > 127:
            byte = self.sock.read(1)[0]
            size, shift = size + (byte % 128 << shift), shift + 7
        if kind >> 4 == 3:
            topic = self.sock.read(int.from_bytes(self.sock.read(2), "big"))
            self.callback(topic, self.sock.read(size - 2 - len(topic)))
        else:
            self.sock.read(size)
        return kind
