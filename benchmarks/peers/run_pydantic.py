"""Usage: run_pydantic.py CASES CONCURRENCY (0 = default: unbounded) FUNCTION (of application.py, or empty)."""

import sys
from dataclasses import dataclass
from importlib import import_module

from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_evals import Dataset
from pydantic_evals.evaluators import Contains, Evaluator, LLMJudge
from workload import FACT, GEN, JUDGE, MAX_WORDS, RUBRIC, SYSTEM

cases, concurrency = sys.argv[1], int(sys.argv[2])
agent = Agent(AnthropicModel(GEN), instructions=SYSTEM, model_settings={"max_tokens": 1024})


@dataclass
class MaxWords(Evaluator):
    async def evaluate(self, ctx) -> bool:
        return len(ctx.output.split()) <= MAX_WORDS


async def answer(question: str) -> str:
    return (await agent.run(question)).output


task = getattr(import_module("application"), sys.argv[3]) if sys.argv[3] else answer
dataset = Dataset[str, str, None].from_file(cases)
for evaluator in Contains(FACT), MaxWords(), LLMJudge(RUBRIC, model=AnthropicModel(JUDGE), include_input=True):
    dataset.add_evaluator(evaluator)
report = dataset.evaluate_sync(task, max_concurrency=concurrency or None)
report.print()
passed = sum(len(c.assertions) == 3 and all(a.value for a in c.assertions.values()) for c in report.cases)
print(
    f"RESULT all_three_pass={passed} scored={len(report.cases)} task_failures={len(report.failures)}",
    f"evaluator_failures={sum(len(c.evaluator_failures) for c in report.cases)}",
    f"headline={report.averages().assertions:.4f}",
)
