"""`sensorplan schema`"""


def schema() -> None:
    """Print the JSON Schema of network.yaml, for an editor or a linter."""
    from sensorplan.network.schema import schema_text

    print(schema_text(), end="")
