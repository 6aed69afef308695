"""`sensorplan key`: a key for a network that `init` did not write."""

from runtime.errors import InputError
from sensorplan.commands.options import DEFAULT_KEY_FILE, AsJson, KeyFile


def key(key_file: KeyFile = DEFAULT_KEY_FILE, as_json: AsJson = False) -> None:
    """Write a new network key. An existing one is never replaced."""
    from runtime.keys import create_keys
    from sensorplan.terminal import say, say_json

    if not key_file.parent.is_dir():
        raise InputError(f"{key_file}: there is no folder {key_file.parent}")
    create_keys(key_file)
    if as_json:
        say_json({"written": [str(key_file)]})
    else:
        say(f"Wrote {key_file}. Keep a copy: nodes and stations work only with the key they got.")
