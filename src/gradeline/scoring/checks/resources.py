"""The files and hooks that checks name, each loaded once."""

from typing import Any

from gradeline.calls.own_code.context import OwnCode
from gradeline.calls.own_code.hook import Hook
from gradeline.parsing.documents import read_document
from gradeline.parsing.values import plain


class Resources:
    def __init__(self, own_code: OwnCode) -> None:
        self.own_code = own_code
        self.project, self.secrets = own_code.project, own_code.secrets
        self.hooks: dict[str, Hook] = {}
        self._documents: dict[str, Any] = {}

    def hook(self, spec: str) -> Hook:
        if spec not in self.hooks:
            self.hooks[spec] = Hook(self.own_code, spec)
        return self.hooks[spec]

    def document(self, file: str) -> Any:
        """The content of a YAML or JSON file."""
        if file not in self._documents:
            path = self.project.root / file
            if not path.is_file():
                raise ValueError(f"the file '{file}' does not exist")
            self._documents[file] = plain(read_document(path))
        return self._documents[file]
