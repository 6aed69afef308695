"""`sensorplan key`: a key for a network that `init` did not write."""

from sensorplan.commands.options import DEFAULT_KEY_FILE, AsJson, KeyFile
from sensorplan.outputs import check_folder


def key(key_file: KeyFile = DEFAULT_KEY_FILE, as_json: AsJson = False) -> None:
    """Write a new network key. An existing one is never replaced."""
    from runtime.keys import create_keys
    from sensorplan.terminal import say, say_json

    check_folder(key_file)
    create_keys(key_file)
    if as_json:
        say_json({"written": [str(key_file)]})
    else:
        say(f"Wrote {key_file}. Keep a copy: nodes and stations work only with the key they got.")
