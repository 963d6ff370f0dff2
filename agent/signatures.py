"""Tools as lines of text, for models that are not sent their schemas."""

from ..core.report import Json


def signatures(tools: list[Json], prefix: str = "") -> str:
    def parameter(name: str, schema: Json) -> str:
        return f"{name}: {'|'.join(schema['enum'])}" if "enum" in schema else name

    return "\n".join(
        f"- {prefix}{tool['name']}({', '.join(parameter(*item) for item in tool['schema']['properties'].items())}): "
        + tool["description"].partition(". ")[0].rstrip(".")
        for tool in tools
    )
