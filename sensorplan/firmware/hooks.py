"""The first draft of a board's hooks.py, which is the user's to edit."""

_SENSOR = '''\
"""This board's own code. `sensorplan firmware` never overwrites it."""


def read():
    """Take one reading and return it, or return None if none was taken.

    An exception is reported to the station as a sensor fault.
    """
    return None  # For example: sensor.measure(); return sensor.temperature()


# For a node with `listen`. It must keep RAM and the tick count, so deep sleep will not do.
# def sleep(duration_ms):
#     machine.lightsleep(duration_ms)
'''

_MQTT = '''

def mqtt_client(*args, **options):
    """Join the network, and return a client. This is called before every connection."""
    # wlan = network.WLAN(network.STA_IF)
    # wlan.active(True)
    # if not wlan.isconnected():
    #     wlan.connect("SSID", "PASSWORD")
    from umqtt.simple import MQTTClient

    return MQTTClient(*args, **options)
'''

_UART = """

# To reach the station over a UART, and not the console:
# def port():
#     return machine.UART(1, 115200)
"""

_RADIO = """

# For a node behind a bridge, define both of these and the port is not used.
# In a relay, a frame that starts with 0x1D or 0x1E is for the neighbour whose address follows,
# in one transmission. Every other frame is for the station, by the mesh's own routing.
# def send(frame):
#     radio.send(frame)
#
# def receive(timeout_ms):
#     return radio.recv(timeout_ms)  # One frame, or None.
"""

_BRIDGE = '''\
"""This bridge's radio. `sensorplan firmware` never overwrites this file."""


def send(frame):
    """Broadcast one frame. Bytes 1 and 2 hold its node's address."""
    raise NotImplementedError("write send() in hooks.py")


def receive(timeout_ms):
    """Return one frame from the radio, or None after at most `timeout_ms`."""
    raise NotImplementedError("write receive() in hooks.py")
'''

MQTT_NODE = _SENSOR + _MQTT
SERIAL_NODE = _SENSOR + _UART + _RADIO
BRIDGE = _BRIDGE + _UART
