"""The files, hooks and models that checks name, each loaded once."""

from functools import cached_property
from typing import Any

from gradeline.calls.caller import Caller
from gradeline.calls.own_code.hook import BuiltInHook, Hook
from gradeline.calls.own_code.node import Node
from gradeline.common.files import read_text
from gradeline.parsing.documents import read_document
from gradeline.parsing.values import plain
from gradeline.scoring.embeddings import Embeddings
from gradeline.worker import inline


class Resources:
    def __init__(self, caller: Caller) -> None:
        self.caller, self.own_code = caller, caller.own_code("judge")
        self.project, self.secrets = caller.project, caller.secrets
        self.hooks: dict[str, Hook] = {}
        self._documents: dict[str, Any] = {}
        self._texts: dict[str, str] = {}
        self._unobserved: set[str] = set()
        self._embeddings: Embeddings | None = None

    def hook(self, spec: str) -> Hook:
        if spec not in self.hooks:
            self.hooks[spec] = Hook(self.own_code, spec)
        return self.hooks[spec]

    @cached_property
    def inline_python(self) -> Hook:
        return BuiltInHook(self.own_code, inline, team_files=[])

    @cached_property
    def node(self) -> Node:
        return Node(self.own_code)

    def require_embeddings(self) -> Embeddings:
        """Raises SetupError if the params name no embedding model."""
        if self._embeddings is None:
            self._embeddings = Embeddings(self.caller)
        return self._embeddings

    def depend_on_unobserved(self, what: str, file: str) -> None:
        """Makes the grades depend on all that a script may read."""
        if file not in self._unobserved:
            self._unobserved.add(file)
            self.own_code.tracker.record("", self.own_code.unobserved_inputs(what, [file]))

    def text(self, file: str) -> str:
        if file not in self._texts:
            self._texts[file] = read_text(self.project.root / file)
        return self._texts[file]

    def document(self, file: str) -> Any:
        """The content of a YAML or JSON file."""
        if file not in self._documents:
            path = self.project.root / file
            if not path.is_file():
                raise ValueError(f"the file '{file}' does not exist")
            self._documents[file] = plain(read_document(path))
        return self._documents[file]
