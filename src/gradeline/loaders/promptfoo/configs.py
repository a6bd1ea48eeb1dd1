"""Configs, and their tests as cases."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gradeline.core.message import json_text
from gradeline.loaders.context import Context
from gradeline.loaders.entries import Entry
from gradeline.loaders.promptfoo.assertions import PARAMS_DECIDE, Assertions
from gradeline.loaders.promptfoo.values import Spec, combinations, is_script, refusal
from gradeline.loaders.references import SCHEME, is_reference
from gradeline.parsing.values import plain

_CHOICES_OF_MODEL = ("provider", "providers", "prompts")
_TEST_KEYS = (
    "description",
    "vars",
    "assert",
    "metadata",
    "providerOutput",
    "options",
    "threshold",
    "id",
    "tags",
    *_CHOICES_OF_MODEL,
)
_READ_OPTIONS = ("transform", "postprocess", "disableVarExpansion", "disableDefaultAsserts", "runSerially")
_REFUSED_OPTIONS = ("transformVars", "storeOutputAs", "prefix", "suffix", "rubricPrompt", "factuality")


def is_config(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    has_tests = "tests" in document or {"prompts", "providers"} <= document.keys()
    return "defaultTest" in document or (has_tests and bool(document.keys() & {"prompts", "providers", "targets"}))


def is_test(written: Any) -> bool:
    return isinstance(written, dict) and "assert" in written


def _references_in(value: Any) -> Iterator[str]:
    if is_reference(value):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _references_in(item)


class Config:
    """`document` is empty for a file that holds only tests. References start from `folder`."""

    def __init__(self, document: Spec, folder: Path, context: Context) -> None:
        self.document, self.folder, self.context = document, folder, context
        for key in ("scenarios", "extensions"):
            if document.get(key):
                raise refusal(f"'{key}'")
        providers = document.get("providers")
        if isinstance(providers, list) and any(isinstance(each, dict) and "transform" in each for each in providers):
            raise refusal("'transform' on a provider", "move it to defaultTest.options")
        # These files stand beside the config, and are no cases.
        for reference in _references_in([document.get("prompts"), providers]):
            with suppress(ValueError):
                context.references.find_all(reference.removeprefix(SCHEME).partition(":")[0], folder)
        default = self._loaded(document.get("defaultTest") or {})
        self.default = self._checked(default)

    def test_files(self, source: Any) -> list[Path]:
        """For an item of `tests` that names files."""
        name = source if isinstance(source, str) else json_text(plain(source.get("path")))
        if is_script(name) or "://" in name.removeprefix(SCHEME):
            raise refusal(
                f"tests from '{name}'", "reading cases runs no code and fetches nothing, so save them in a file"
            )
        return self.context.references.find_all(name, self.folder)

    def takes(self, row: Spec) -> bool:
        """Whether a row beside promptfoo's tests is one of them, and no case of gradeline's own."""
        return not row.keys() & {"input", "checks", "rubric", "rubric_file", "expected", "output", "name"}

    def _loaded(self, value: Any) -> Any:
        """Follows `$ref` within the config, and a reference to a file of data."""
        if isinstance(value, dict) and isinstance(pointer := value.get("$ref"), str):
            file, _, steps = pointer.partition("#")
            value = self._loaded(SCHEME + file) if file else self.document
            for step in filter(None, steps.split("/")):
                if not (isinstance(value, dict) and step in value):
                    raise ValueError(f"the $ref '{pointer}' leads nowhere")
                value = value[step]
        if is_reference(value):
            return self.context.references.document(self.context.references.find(value, self.folder))
        return value

    def _checked(self, test: Any) -> Spec:
        if not isinstance(test, dict):
            raise ValueError("a test, and defaultTest, must be a mapping")
        if key := next((key for key, value in test.items() if key not in _TEST_KEYS and value not in ({}, None)), None):
            raise refusal(f"'{key}' on a test")
        options, metadata = test.get("options") or {}, test.get("metadata") or {}
        if not (isinstance(options, dict) and isinstance(metadata, dict)):
            raise ValueError("options and metadata must be mappings")
        if key := next((key for key in _REFUSED_OPTIONS if options.get(key)), None):
            raise refusal(f"'options.{key}'")
        if "conversationId" in metadata:
            raise refusal("'metadata.conversationId'", "write the conversation as one case")
        unread = [f"options.{key}" for key in options if key not in _READ_OPTIONS]
        for key in [*unread, *filter(test.get, _CHOICES_OF_MODEL)]:
            self.context.notices[PARAMS_DECIDE.format(key)] = None
        assertions = self._loaded(test.get("assert") or [])
        if not isinstance(assertions, list):
            raise ValueError("assert must be a list")
        parts = {"vars": self._vars(test.get("vars") or {}), "assert": list(map(self._loaded, assertions))}
        return {**test, **parts, "options": options, "metadata": metadata}

    def _vars(self, given: Any) -> Spec:
        if isinstance(given := given if isinstance(given, str) else self._loaded(given), dict):
            return given
        variables: Spec = {}
        for name in given if isinstance(given, list) else [given]:
            for path in self.context.references.find_all(json_text(name), self.folder):
                if not isinstance(document := self.context.references.document(path), dict):
                    raise ValueError(f"{path} must hold a mapping of vars")
                variables |= document
        return variables

    def entries(self, place: str, written: Spec) -> Iterator[Entry]:
        test, default = self._checked(self._loaded(written)), self.default
        options = default["options"] | test["options"]
        assertions = ([] if options.get("disableDefaultAsserts") else default["assert"]) + test["assert"]
        threshold = plain(test.get("threshold", default.get("threshold")))
        about = {"description": test.get("description"), "metadata": plain(default["metadata"] | test["metadata"])}
        about = {name: value for name, value in about.items() if value}
        output = plain(test.get("providerOutput"))
        references, expand = self.context.references, not options.get("disableVarExpansion")
        for variables in combinations(default["vars"] | test["vars"], references, self.folder, expand=expand):
            transform = options.get("transform") or options.get("postprocess")
            reader = Assertions(self.context, self.folder, variables, about, transform, isinstance(output, dict | list))
            checks = reader.checks(assertions, threshold, "threshold")
            case = {"id": test.get("id"), "tags": test.get("tags"), "name": test.get("description"), "vars": variables}
            case |= {"output": None if output is None else json_text(output), "checks": checks}
            has_assertion = bool(checks or reader.rubric)
            yield Entry(place, case | {"rubric": reader.rubric if has_assertion else None}, is_promptfoo=True)
