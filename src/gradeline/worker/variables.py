"""Watches which environment variables a hook asks for, and which it sets."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

_QUOTED_CAPITALS = re.compile(r"""["']([A-Z][A-Z0-9_]{2,80})["']""")
_PLUMBING = ("os", "collections.abc", "_collections_abc", __name__)
_SCAN_FOR_THEMSELVES = ("urllib.request", "subprocess", "pydantic_settings", "dotenv")


class _Listed(str):
    """A name that came from going through all variables. Looking it up is not asking for it."""

    __slots__ = ()


class VariableNews(NamedTuple):
    names: list[str]  # inputs
    newly_set: dict[str, str]


class VariableWatcher:
    def __init__(self) -> None:
        self.asked: set[str] = set()
        self.told: set[str] = set()
        self.newly_set: dict[str, str] = {}
        self.was_scanned = False
        self.unsearched_files = [sys.argv[0]]
        self.settings_classes: set[type] = set()
        self._patch(type(os.environ))

    def _patch(self, kind: Any) -> None:
        get, put, iterate = kind.__getitem__, kind.__setitem__, kind.__iter__

        def get_item(environ: Any, name: Any) -> Any:
            if type(name) in (str, bytes) and (environ is os.environ or not self._is_scanning()):
                self.asked.add(os.fsdecode(name))
            return get(environ, name)

        def set_item(environ: Any, name: Any, value: Any) -> None:
            put(environ, name, value)
            self.newly_set[os.fsdecode(name)] = os.fsdecode(value)

        def names(environ: Any) -> Iterator[Any]:
            self._note_scan()
            return (_Listed(name) if isinstance(name, str) else name for name in iterate(environ))

        kind.__getitem__, kind.__setitem__, kind.__iter__ = get_item, set_item, names

    @staticmethod
    def _is_scanning() -> bool:
        """For os.environb, whose names cannot be marked."""
        return sys._getframe(2).f_code.co_name == "__iter__"

    def _note_scan(self) -> None:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") in _PLUMBING:
            frame = frame.f_back
        if not str(frame.f_globals.get("__name__")).startswith(_SCAN_FOR_THEMSELVES):
            self.was_scanned = True

    def take_news(self, own_files: list[str]) -> VariableNews:
        """`own_files` are the repository's modules that were imported since the last time."""
        self.unsearched_files += own_files
        asked, self.asked = self.asked, set()
        names = {f"variable:{name}" for name in asked}
        names.update(self._of_settings_classes())
        if self.was_scanned:
            names.update(self._named_in_code())
        new = sorted(names - self.told)
        self.told.update(new)
        newly_set, self.newly_set = self.newly_set, {}
        return VariableNews(new, newly_set)

    def _named_in_code(self) -> Iterator[str]:
        """What code takes from a copy of all variables cannot be seen, so each name that it spells out counts."""
        while self.unsearched_files:
            source = Path(self.unsearched_files.pop()).read_text(encoding="utf-8", errors="replace")
            for name in _QUOTED_CAPITALS.findall(source):
                yield f"variables:{name}" if name.endswith("_") else f"variable:{name}"
                yield f"variables:{name.rstrip('_')}_"

    def _of_settings_classes(self) -> Iterator[str]:
        """pydantic-settings takes a copy of all variables too. Its classes say which of them matter."""
        base = getattr(sys.modules.get("pydantic_settings"), "BaseSettings", None)
        unvisited: list[Any] = base.__subclasses__() if base else []
        while unvisited:
            settings = unvisited.pop()
            unvisited += settings.__subclasses__()
            if settings not in self.settings_classes:
                self.settings_classes.add(settings)
                yield from _variables_of(settings)


def _variables_of(settings: Any) -> Iterator[str]:
    prefix, delimiter = settings.model_config.get("env_prefix", ""), settings.model_config.get("env_nested_delimiter")
    for field_name, field in settings.model_fields.items():
        aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
        first_parts = [getattr(alias, "path", [alias])[0] for alias in aliases if alias]
        for name in (prefix + field_name, *first_parts):
            yield f"variable:{name.upper()}"
            if delimiter:
                yield f"variables:{name.upper()}{delimiter}"
