"""promptfoo's tables, in which a cell under `__expected` is an assertion."""

import re

from gradeline.loaders.promptfoo.assertions import TYPES
from gradeline.loaders.promptfoo.values import Spec, is_script
from gradeline.loaders.references import is_reference

# A cell that starts with one of these is an assertion too, and is refused. Any other text is one for equality.
_OTHER_TYPES = (
    "agent-rubric answer-relevance bleu classifier contains-html contains-sql contains-xml conversation-relevance "
    "finish-reason gleu guardrails is-html is-refusal is-sql is-valid-function-call is-valid-openai-function-call "
    "is-valid-openai-tools-call is-xml meteor moderation perplexity perplexity-score pi rouge-l rouge-n rouge-s ruby "
    "search-rubric similar:dot similar:euclidean skill-used tool-call-f1 trace-error-spans trace-span-count "
    "trace-span-duration trajectory webhook"
)
_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_NAMES = "|".join(sorted([*TYPES, *_OTHER_TYPES.split(), *_ALIASES], key=len, reverse=True))
_CELL = re.compile(rf"(not-)?({_NAMES})(?:\((\d*\.?\d+)\))?(?::(.*))?", re.DOTALL)
_DEFAULT_THRESHOLDS = {"similar": 0.8} | dict.fromkeys(
    ("levenshtein", "latency", "cost", "context-faithfulness", "context-recall", "context-relevance"), 0.75
)
_TEST_KEYS = {"__description": "description", "__provideroutput": "providerOutput"}


def _assertion(cell: str) -> Spec:
    if is_reference(cell) and is_script(cell):
        return {"type": "python" if ".py" in cell else "javascript", "value": cell}
    if not (parts := _CELL.fullmatch(cell)) or (parts[2] in _ALIASES and parts[4] is None):
        return {"type": "equals", "value": cell}
    kind = _ALIASES.get(parts[2], parts[2])
    assertion: Spec = {"type": (parts[1] or "") + kind, "value": (parts[4] or "").strip()}
    if parts[3] or kind in _DEFAULT_THRESHOLDS:
        assertion["threshold"] = float(parts[3] or _DEFAULT_THRESHOLDS[kind])
    return assertion


def test_of_row(header: list[str], cells: list[str]) -> Spec:
    test: Spec = {"vars": {}, "assert": []}
    metric = ""
    for name, cell in zip(header, cells, strict=True):
        lowered = name.lower()
        if not name.startswith("__"):
            test["vars"] |= {name: cell} if name else {}
        elif not cell.strip():
            continue
        elif lowered.startswith("__expected"):
            test["assert"].append(_assertion(cell.strip()))
        elif lowered.startswith("__metadata"):
            test.setdefault("metadata", {})[name.partition(":")[2]] = cell
        elif lowered == "__metric":
            metric = cell
        elif lowered == "__threshold":
            test["threshold"] = float(cell)
        else:
            test[_TEST_KEYS.get(lowered, name)] = cell
    if metric:
        test["assert"] = [assertion | {"metric": metric} for assertion in test["assert"]]
    return test
