"""What the readers of cases need to know of the suite, and what they have to say."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from gradeline.loaders.fields import FieldMap
from gradeline.loaders.references import References


@dataclass(frozen=True)
class Usage:
    """How the suite uses its cases."""

    prompt_vars: Collection[str] = ()  # named in the target's prompt
    judge_vars: Collection[str] = ()
    is_stored: bool = False
    has_default_rubric: bool = False


@dataclass
class Context:
    usage: Usage
    references: References
    field_map: FieldMap | None
    graders: Mapping[str, str]
    check_vars: Collection[str]  # named in `data.checks`
    has_shared_checks: bool
    notices: dict[str, None] = field(default_factory=dict)
