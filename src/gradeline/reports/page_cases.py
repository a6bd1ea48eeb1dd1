"""The report's cases, as JSON that stays within the page's size however long the texts are."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from gradeline.common.wording import cut
from gradeline.core.rows import Grade, Output, action_lines
from gradeline.loaders.rubrics import Rubrics
from gradeline.project.runs import Run
from gradeline.reports.words import short_diff
from gradeline.scoring.quotes import quote_span

BUDGET_BYTES = 8_500_000
LONGEST_TEXT, SHORTEST_TEXT = 50_000, 6
TRIAL_STEP = 37
MORE_FOR_TROUBLE = 4  # cases that did not pass are the ones that people read


def highlighted(text: str, quotes: Iterable[str], most: int) -> list[str]:
    """Plain and quoted stretches in turn."""
    shown, parts, position = cut(text, most), [], 0
    for start, end in sorted(span for quote in quotes if (span := quote_span(quote, text))):
        if start < most and (end := min(end, most)) > position:
            parts += [shown[position:start], shown[max(start, position) : end]]
            position = end
    return [*parts, shown[position:]]


class CaseData:
    def __init__(self, run: Run, before: Run | None, rubrics: Rubrics, flags: Mapping[str, Iterable[str]]) -> None:
        self.run, self.before, self.rubrics = run, before, rubrics
        self.flags: dict[str, list[str]] = {}
        for flag, names in flags.items():
            for name in names:
                self.flags.setdefault(name, []).append(flag)

    def _criteria(self, name: str, grade: Grade, most: int, texts: dict[str, int]) -> list[list[Any]]:
        """Descriptions repeat from case to case, so each is given once and pointed to."""
        rubric = self.rubrics.of(self.run.cases[name])
        rows = []
        for criterion in rubric.criteria if rubric and grade.criteria else ():
            score = grade.criteria[criterion.name]
            about = (criterion.name, cut(criterion.description, max(most, 300)), criterion.levels[score.level])
            votes = ", ".join(
                f"{judge}: {vote[criterion.name] if vote else 'error'}" for judge, vote in grade.votes.items()
            )
            row = [[texts.setdefault(text, len(texts)) for text in about], score.level, max(criterion.levels)]
            row += [
                int(score.passed),
                cut(score.reason, most),
                cut(score.evidence, most),
                int(score.quote_found),
                votes,
            ]
            rows.append(row)
        return rows

    def _against(self, output: Output, most: int) -> dict[str, Any]:
        if not self.before or output.id not in self.before.outputs:
            return {}
        olds = self.before.outputs[output.id]
        same = any(old.text == output.text for old in olds)
        diff = None if same else short_diff(olds[0].text, output.text, most)
        return {"was": [grade.status for grade in self.before.grades[output.id]], "diff": diff}

    def _case(self, name: str, most: int, texts: dict[str, int]) -> dict[str, Any]:
        case, (output, grade) = self.run.cases[name], self.run.telling_sample(name)
        most *= 1 if grade.status == "pass" else MORE_FOR_TROUBLE
        quotes = (score.evidence for score in grade.criteria.values() if score.quote_found)
        samples = [grade.status for grade in self.run.grades[name]]
        actions = action_lines(output.actions)
        reply = grade.replies[-1].text if grade.error and grade.replies else ""
        long = {"input": case.input_text, "expected": case.expected, "thinking": output.thinking, "actions": actions}
        long |= {"name": case.name, "error": grade.error, "reply": reply}
        data: dict[str, Any] = {
            "id": name,
            "status": grade.status,
            "score": grade.score,
            "tags": case.tags,
            "ms": output.ms,
        }
        data |= {key: cut(text, most) for key, text in long.items() if text}
        data |= {
            "flags": self.flags.get(name),
            "samples": samples if len(samples) > 1 else None,
            "output": highlighted(output.text, quotes, most),
            "full": len(output.text) if len(output.text) > most else None,
            "checks": [[check.type, check.status, cut(check.reason, 2 * most)] for check in grade.checks],
            "criteria": self._criteria(name, grade, most, texts),
            **self._against(output, most),
        }
        return {key: value for key, value in data.items() if value not in (None, [])}

    def _fitted(self, names: list[str], budget: float, most: int) -> tuple[bytes, int]:
        """These cases within the budget, and the length to which that cut their texts."""
        while True:
            texts: dict[str, int] = {}
            cases = [self._case(name, most, texts) for name in names]
            encoded = msgspec.json.encode({"cases": cases, "texts": list(texts)}).replace(b"<", b"\\u003c")
            if len(encoded) <= budget or most <= SHORTEST_TEXT:
                return encoded, most
            most = max(SHORTEST_TEXT, int(most * 0.8 * budget / len(encoded)))

    def json(self) -> str:
        """Safe inside a script element."""
        names, most = list(self.run.cases), LONGEST_TEXT
        # Trying lengths on a few cases first spares building all of them again and again.
        if few := names[TRIAL_STEP // 2 :: TRIAL_STEP]:
            _, most = self._fitted(few, BUDGET_BYTES * len(few) / len(names), most)
        return self._fitted(names, BUDGET_BYTES, most)[0].decode()
