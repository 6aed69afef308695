"""Finding the files that a network.yaml names."""

from pathlib import Path

from sensorplan.network.document import Document
from sensorplan.problems import suggestion


def resolve(folder: Path, name: str) -> Path:
    """Take `name` from `folder`, with either kind of slash."""
    return folder / Path(name.replace("\\", "/")).expanduser()


def beside(document: Document, name: str | None, key: str) -> Path:
    """Return the existing file that `key` names, relative to the YAML file."""
    assert name is not None
    path = resolve(document.path.parent, name)
    if not path.is_file():
        place = document.place(*([key] if key in document.root else ["travel", key]))
        raise place.error(no_such_file(f"the {key} file", path))
    return path


def no_such_file(what: str, path: Path) -> str:
    others = sorted(other.name for other in path.parent.glob("*"))
    return f"{what} {str(path)!r} is not there{suggestion(path.name, others)}"
