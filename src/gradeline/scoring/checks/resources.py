"""The files and hooks that checks name, each loaded once."""

from typing import Any

from gradeline.calls.local.hooks import Hook
from gradeline.calls.secrets import Secrets
from gradeline.parsing.documents import read_document
from gradeline.parsing.values import plain
from gradeline.project.project import Project


class Resources:
    def __init__(self, project: Project, secrets: Secrets) -> None:
        self.project, self.secrets = project, secrets
        self.hooks: dict[str, Hook] = {}
        self._documents: dict[str, Any] = {}

    def hook(self, spec: str) -> Hook:
        if spec not in self.hooks:
            self.hooks[spec] = Hook(self.project, spec)
        return self.hooks[spec]

    def document(self, file: str) -> Any:
        """The content of a YAML or JSON file."""
        if file not in self._documents:
            path = self.project.root / file
            if not path.is_file():
                raise ValueError(f"the file '{file}' does not exist")
            self._documents[file] = plain(read_document(path))
        return self._documents[file]

    def close(self) -> None:
        for hook in self.hooks.values():
            hook.close()
