"""Evaluation of language-model products, versioned with DVC."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gradeline.api import Grade, GradelineError, grade, load_run

__all__ = ["Grade", "GradelineError", "grade", "load_run"]


def __getattr__(name: str) -> Any:
    # On demand, since every stage imports this package and few need these.
    if name not in __all__:
        raise AttributeError(f"module 'gradeline' has no attribute '{name}'")
    from gradeline import api

    return getattr(api, name)
