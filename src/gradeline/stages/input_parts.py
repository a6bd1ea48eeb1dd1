"""The params and files behind an input that is kept as a hash, so that a summary can say which of them changed."""

import json
from collections.abc import Iterable, Mapping

from gradeline.common.file_digests import content_digest
from gradeline.core.metrics import Inputs
from gradeline.project.params import by_dotted_name
from gradeline.project.project import Project
from gradeline.project.variables import has_secret_name, secrets_in
from gradeline.stages.shared import short_hash

LONGEST_VALUE, MOST_FILES = 80, 100


def _shown(name: str, value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    may_be_secret = ".headers." in name or has_secret_name(name.replace(".", "_")) or secrets_in(name, text)
    return short_hash(text) if may_be_secret or len(text) > LONGEST_VALUE else text


def of_params(section: str, values: Mapping[str, object]) -> Inputs:
    return {name: _shown(name, value) for name, value in by_dotted_name(values, f"{section}.")}


def of_files(project: Project, files: Iterable[str]) -> Inputs:
    names = sorted(filter(None, files))[:MOST_FILES]
    return {name: short_hash(content_digest(project.root / name)) for name in names}
