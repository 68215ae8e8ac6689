"""A spec of three operations, for the tests of model-written code."""


def _json(description, schema):
    return {"description": description, "content": {"application/json": {"schema": schema}}}


_ITEM = {
    "type": "object",
    "required": ["id", "name"],
    "properties": {
        "id": {"type": "integer"},
        "name": {"type": "string"},
        "state": {"enum": ["new", "sold"]},
        "tags": {"type": "array", "items": {"type": "string"}},
    },
}
_NEW_ITEM = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}

ITEM_SPEC = {
    "openapi": "3.1.0",
    "info": {"title": "Items", "version": "1"},
    "paths": {
        "/items": {
            "post": {
                "operationId": "create_item",
                "requestBody": {"required": True, "content": {"application/json": {"schema": _NEW_ITEM}}},
                "responses": {"201": _json("Made", _ITEM), "422": {"description": "Invalid"}},
            }
        },
        "/items/{id}": {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}],
            "get": {
                "operationId": "get_item",
                "responses": {"200": _json("Found", _ITEM), "404": {"description": "Unknown"}},
            },
            "delete": {"operationId": "delete_item", "responses": {"204": {"description": "Gone"}}},
        },
    },
}
