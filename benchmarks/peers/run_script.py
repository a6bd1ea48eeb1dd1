"""The least a team could write: the SDK on a thread pool, with no cache, statistics or files.

Usage: run_script.py CASES CONCURRENCY (0 = 8 threads)
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from anthropic import Anthropic
from workload import FACT, GEN, JUDGE, MAX_WORDS, RUBRIC, SYSTEM

client = Anthropic()


def ask(model: str, system: str, text: str) -> str:
    reply = client.messages.create(
        model=model, max_tokens=1024, system=system, messages=[{"role": "user", "content": text}]
    )
    return "".join(block.text for block in reply.content if block.type == "text")


def passes(line: str) -> bool:
    answer = ask(GEN, SYSTEM, json.loads(line)["input"])
    verdict = ask(JUDGE, f"{RUBRIC} End with GRADE: C or GRADE: I.", answer)
    return FACT in answer and len(answer.split()) <= MAX_WORDS and verdict.endswith("C")


with ThreadPoolExecutor(int(sys.argv[2]) or 8) as pool:
    results = list(pool.map(passes, Path(sys.argv[1]).read_text().splitlines()))
print(f"{sum(results)} of {len(results)} pass")
