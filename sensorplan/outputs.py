"""Checking the names of files to write, before work is spent on their content."""

from pathlib import Path

from runtime.errors import InputError


def check_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")


def check_output(path: Path, suffixes: tuple[str, ...], *others: Path | None) -> None:
    """Refuse to replace a file of another kind, or one of the `others` that the command names."""
    check_folder(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.resolve() in (other.resolve() for other in others if other):
        raise InputError(f"{path} is named twice; give each file a name of its own")
    if path.exists() and path.suffix.lower() not in suffixes:
        raise InputError(f"{path} exists and was kept; name a file that ends in {suffixes[0]}")
