"""The JSON Schema of network.yaml, from the models that validate it."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from sensorplan.network.models import NetworkFile


class _ForEditors(GenerateJsonSchema):
    """Leaves out what would only clutter an editor's hints."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        result = super().default_schema(schema)
        if result.get("default", "") is None:
            del result["default"]
        return result


def schema_text() -> str:
    schema = NetworkFile.model_json_schema(schema_generator=_ForEditors)
    head = {"$schema": _ForEditors.schema_dialect}
    return json.dumps(head | schema | {"title": "network.yaml"}, indent=2) + "\n"
