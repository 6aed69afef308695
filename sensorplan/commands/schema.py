"""`sensorplan schema`"""

from sensorplan.commands.options import AsJson


def schema(_as_json: AsJson = True) -> None:
    """Print the JSON Schema of network.yaml, for an editor or a linter."""
    from sensorplan.network.schema import schema_text

    print(schema_text(), end="")
