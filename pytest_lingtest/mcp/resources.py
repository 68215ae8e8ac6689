"""What an agent can read before it writes a case file. Each is the project's one source, and no second description."""

from pathlib import Path

from mcp.server.mcpserver.resources import FunctionResource

from pytest_lingtest.artifacts.catalog import json_schema
from pytest_lingtest.text.jsontext import compact_json

_HERE = Path(__file__).parent
# A wheel has the manual's page beside this module, and a checkout has it where it is written.
_PAGES = (_HERE / "case-format.md", _HERE.parents[1] / "docs" / "reference" / "case-format.md")


def case_format_resources() -> list[FunctionResource]:
    schema = FunctionResource(
        uri="lingtest://case-schema",
        name="case-schema",
        description="The JSON Schema of a case file.",
        mime_type="application/schema+json",
        fn=lambda: compact_json(json_schema("cases")),
    )
    if (page := next((path for path in _PAGES if path.is_file()), None)) is None:
        return [schema]
    manual = FunctionResource(
        uri="lingtest://case-format",
        name="case-format",
        description="How to write a case file: steps, resources, placeholders, assertions and variants, with examples.",
        mime_type="text/markdown",
        fn=lambda: page.read_text("utf-8"),
    )
    return [manual, schema]
