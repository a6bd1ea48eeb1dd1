"""A team's own code, which calls the model through the official SDK."""

import anthropic
from workload import GEN, SYSTEM

client, async_client = anthropic.Anthropic(), anthropic.AsyncAnthropic()


def _request(question: str) -> dict:
    return {"model": GEN, "max_tokens": 1024, "system": SYSTEM, "messages": [{"role": "user", "content": question}]}


def answer(question: str) -> str:
    return client.messages.create(**_request(question)).content[0].text


async def answer_async(question: str) -> str:
    return (await async_client.messages.create(**_request(question))).content[0].text
