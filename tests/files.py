"""Writing small input files, and reading them back as a network."""

from textwrap import dedent

import pytest

import sensorplan

NORMAL = "{kind: normal, mean: 20, sd: 1, noise: 1}"


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def load(folder, text, files=None, **options):
    write(folder, {"network.yaml": dedent(text).lstrip("\n")} | (files or {}))
    return sensorplan.load_network(folder / "network.yaml", **options)


def refusal(read, *arguments, **options):
    """Return the message with which `read` refuses its input."""
    with pytest.raises(sensorplan.InputError) as caught:
        read(*arguments, **options)
    return str(caught.value)
