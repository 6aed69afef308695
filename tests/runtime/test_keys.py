import hashlib
import hmac

import pytest

from runtime.errors import InputError
from runtime.keys import Keys, create_keys, load_keys

SECRET = "ab" * 32


def saved(folder, content, mode=0o600):
    path = folder / "network.key"
    path.write_bytes(content)
    path.chmod(mode)
    return path


def test_a_new_key_is_private_and_reads_back(tmp_path):
    path = tmp_path / "network.key"
    keys = create_keys(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert load_keys(path) == keys != Keys.generate()
    assert keys.secret.hex() not in repr(keys)
    assert repr(keys.secret) not in repr(keys)


def test_an_existing_key_is_never_replaced(tmp_path):
    path = saved(tmp_path, b"precious")
    with pytest.raises(InputError, match="exists"):
        create_keys(path)
    assert path.read_bytes() == b"precious"


def test_no_node_id_gives_the_deploy_key():
    keys = Keys(bytes.fromhex(SECRET))
    assert keys.node("n1") == hmac.new(keys.secret, b"node:n1", hashlib.sha256).digest()
    assert len({keys.deploy, keys.node("deploy"), keys.node(""), keys.node("n1")}) == 4


@pytest.mark.parametrize(
    "form",
    ["sensorplan-key 1 {}", "\ufeffsensorplan-key 1 {}\r\n", "\n sensorplan-key  1\n{} \n\n"],
)
def test_a_key_survives_an_editor(tmp_path, form):
    assert load_keys(saved(tmp_path, form.format(SECRET.upper()).encode())).secret.hex() == SECRET


@pytest.mark.parametrize(
    ("text", "mode", "cause"),
    [
        (f"sensorplan-key 1 {SECRET[:-1]}", 0o600, "damaged"),
        (SECRET, 0o600, "not a sensorplan key"),
        ("", 0o600, "not a sensorplan key"),
        (f"sensorplan-key 2 {SECRET}", 0o600, "version 2"),
        (f"sensorplan-key 1 {SECRET}", 0o640, "chmod 600"),
    ],
)
def test_a_bad_key_file_is_refused_without_being_shown(tmp_path, text, mode, cause):
    with pytest.raises(InputError, match=cause) as raised:
        load_keys(saved(tmp_path, text.encode(), mode))
    assert SECRET[:16] not in str(raised.value)


def test_a_missing_key_says_how_to_get_one(tmp_path):
    with pytest.raises(InputError, match="--key-file"):
        load_keys(tmp_path / "network.key")
