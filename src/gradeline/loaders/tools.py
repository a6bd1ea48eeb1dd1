"""Tool definitions for model targets, in Anthropic's or OpenAI's form."""

from pathlib import Path

from gradeline.calls.chat import Tool
from gradeline.common.errors import Faults
from gradeline.parsing.documents import read_document
from gradeline.parsing.values import convert
from gradeline.parsing.yaml_files import line_of
from gradeline.scoring.checks.structure import validator_of

_SCHEMA_KEYS = ("input_schema", "parameters")


def read_tools(path: Path) -> list[Tool]:
    document, faults, tools = read_document(path), Faults(), list[Tool]()
    listed = document.get("tools") if isinstance(document, dict) else document
    for entry in listed if isinstance(listed, list) else [listed]:
        with faults.at(f"{path}:{line_of(entry)}"):
            tool = entry.get("function", entry) if isinstance(entry, dict) else None
            if not isinstance(tool, dict):
                raise ValueError("needs a list of tools, each with a name, a description and an input_schema")
            given = {"schema" if key in _SCHEMA_KEYS else key: value for key, value in tool.items()}
            if isinstance(entry, dict) and "run" in entry:  # in OpenAI's form it may stand beside `function`
                given["run"] = entry["run"]
            read = convert({"description": "", "schema": {"type": "object", "properties": {}}} | given, Tool)
            if any(earlier.name == read.name for earlier in tools):
                raise ValueError(f"the tool '{read.name}' is given twice")
            if "run" in given:
                validator_of(read.schema)
            tools.append(read)
    faults.raise_any()
    return tools
