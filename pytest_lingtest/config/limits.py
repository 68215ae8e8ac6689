"""Bounds on what we read."""

from dataclasses import dataclass

from pytest_lingtest.config.option import option
from pytest_lingtest.text.limits import ReadLimits


@dataclass(frozen=True, kw_only=True, eq=False)
class Limits(ReadLimits):
    """The settings that reading a spec or a response needs."""

    max_file_mb: float = option(ReadLimits.max_file_mb, "Largest spec or case file.", "limits", metavar="MB")
    max_depth: int = option(ReadLimits.max_depth, "Deepest nesting in a file or a response.", "limits", metavar="N")
    max_yaml_nodes: int = option(20_000_000, "Most nodes that YAML aliases may expand to.", "limits", metavar="N")
    max_response_mb: float = option(32.0, "Largest response, after decompression.", "limits", metavar="MB")
    timeout: float = option(10.0, "Seconds for a whole request, to the API or for a spec.", "limits", metavar="S")
    allow_refs: tuple[str, ...] = option(
        (), "A further folder or origin that a spec may refer to.", "limits", metavar="PLACE"
    )
    contract_strict: bool = option(
        False, "Judge responses by the letter of the specification, with no lenience.", "limits"
    )
