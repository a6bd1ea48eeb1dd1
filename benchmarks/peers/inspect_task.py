from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.scorer import Score, accuracy, model_graded_qa, scorer
from inspect_ai.solver import generate, system_message
from workload import FACT, JUDGE, MAX_WORDS, SYSTEM


@scorer(metrics=[accuracy()])
def has_fact():
    async def score(state, target):
        return Score(value=FACT in state.output.completion)

    return score


@scorer(metrics=[accuracy()])
def short_enough():
    async def score(state, target):
        return Score(value=len(state.output.completion.split()) <= MAX_WORDS)

    return score


@task
def support(cases: str, concurrency: int = 0, cache: bool = False):
    config = GenerateConfig(max_connections=concurrency or None, cache=cache or None)
    judge = get_model(f"anthropic/{JUDGE}", config=config)
    return Task(
        dataset=json_dataset(cases),
        solver=[system_message(SYSTEM), generate()],
        scorer=[has_fact(), short_enough(), model_graded_qa(model=judge)],
        config=config.merge(GenerateConfig(max_tokens=1024)),
    )
