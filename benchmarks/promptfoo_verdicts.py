"""Compares gradeline's verdicts with promptfoo's own, for every pair of some assertions and outputs.

Usage: python -m benchmarks.promptfoo_verdicts. Run install-peers.sh first. promptfoo runs in a network namespace of its
own (which needs root), since it reports to its makers even with telemetry off.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path

from benchmarks import suites

PEERS = Path(os.environ.get("PEERS", Path(tempfile.gettempdir()) / "eval-peers"))
VARS = {"city": "Oslo\n", "greeting": "Hello {{ city }}", "price": 2.50}
TEXTS = [
    *("Hello Oslo", "hello oslo", " Hello Oslo\n", "Hello\u00a0Oslo", "I can\u2019t help", "STRASSE", "cafe\u0301"),
    *("2.5", "2.50", "12\n", "\u0661\u0662", "a\rb", "\U0001f600", "a, b", "a\x1fb\ufeffc", "p{L} A x{d}"),
]
DOCUMENTS = [
    *('{"a": 1}', '{"a": 1.0}', '{"a": true}', '```json\n{"a": 1}\n```', "See {a: 1} here", '{"a": 1', "[1]", "null"),
    *('{"a": 1, "b": 2}', "NaN", "{x}", '{"a": 1, // note\n "b": 2}', 'x {"b": 1} y {"a": 1}'),
]
FORMATS = {
    "email": ["a@b.co", "a@b", "a b@c.de", "a..b@c.de", "@"],
    "date": ["2024-02-29", "2023-02-29", "20240101"],
    "date-time": ["2024-01-31T10:00:00Z", "2024-01-31T10:00:00", "2024-01-31 10:00:00.5+01:00", "2024-01-31T25:00:00Z"],
    "time": ["10:00:00Z", "10:00:00", "10:61:00Z"],
    "uri": ["https://a.example/b?c=d#e", "a.example/b", "https://a b", "mailto:a@b.co"],
    "uuid": ["123e4567-e89b-12d3-a456-426614174000", "123e4567e89b12d3a456426614174000"],
    "ipv4": ["10.0.0.1", "10.0.0.256", "010.0.0.1"],
    "ipv6": ["::1", "1::2::3"],
    "hostname": ["a.example", "-a.example", "a_b"],
}
ON_TEXT = {
    "contains": ["Oslo", "{{ greeting }}", "can't", "café", 2.50, "{{ price }}"],
    "icontains": ["OSLO", "straße", "hello oslo"],
    "contains-all": [["Hello", "Oslo"], 'Hello, "a, b"', [2, 5]],
    "contains-any": ['"a, b", Lima', ["hello", "12"]],
    "icontains-all": ["hello,OSLO"],
    "icontains-any": [["HELP", "x"]],
    "equals": ["Hello Oslo", "{{ greeting }}", 2.50, 12],
    "starts-with": ["Hello"],
    "regex": [
        *(r"o\sO", r"^\d+$", r"^\w+$", "^a.b$", "^.$", "^..$", r"[^\S\n]O", r"\p{L}", r"\A", "x{d}", r"\bOslo\b"),
        *(r"(?<n>l)\k<n>", "[^]$", r"[\s-]b", r"^\S+$", r"\u00a0", "[[:alpha:]]", r"\cM"),
    ],
    "word-count": [2, {"min": 3}, {"max": 1}],
    "levenshtein": ["a", "Hello Oslo"],
    "javascript": [
        *("output.includes(context.vars.city)", "output.length", "const n = output.length; n > 5;", "'yes'"),
        *("const s = ';'; output.includes(s) || output < 'b'", "JSON.parse(output) > 2", "({pass: true})"),
        "if (output.length > 4) return true;\nreturn {pass: false, score: 0, reason: 'short'};",
        *("Promise.resolve(output === '{{ greeting }}')", "file://check.js", "file://check.mjs:short"),
    ],
    "python": [
        *("'Oslo' in output", "float(output) > 2", "str(len(output) > 4)", "file://check.py", "{'pass': True}"),
        "if len(output) > 4:\n  return {'pass_': True, 'score': 0.4, 'reason': 'long'}\nreturn 0",
    ],
}
ON_JSON = {
    "equals": [{"a": 1}, [1]],
    "is-json": [None, {"required": ["a"], "properties": {"a": {"type": "integer"}}}, {"dependencies": {"a": ["b"]}}],
    "contains-json": [None, {"required": ["a"]}, "file://schema.json"],
}
FILES = {
    "check.js": "module.exports = (output, context) => output.includes(context.vars.city);",
    "check.mjs": "export async function short(output) { console.log('noise'); return output.length < 5; }",
    "check.py": "def get_assert(output, context):\n    return context['vars']['city'] in output\n",
    "schema.json": '{"required": ["b"]}',
}
OSLO, LONG = {"type": "contains", "value": "Oslo"}, {"type": "javascript", "value": "output.length / 20"}
WHOLE_TESTS = [
    {"assert": [{"type": "levenshtein", "value": "a", "threshold": 1}]},
    {"assert": [LONG | {"threshold": 0.5}]},
    {"assert": [{"type": "python", "value": "{'pass': True, 'score': len(output), 'reason': ''}", "threshold": 5}]},
    {"assert": [{"type": "javascript", "value": "output.length > context.config.least", "config": {"least": 4}}]},
    {"assert": [OSLO | {"transform": "output.toLowerCase().replace('oslo', 'Oslo')"}]},
    {"assert": [{"type": "javascript", "value": "output.n > 4"}], "options": {"transform": "({n: output.length})"}},
    {"assert": [{"type": "equals", "value": '["12"]'}], "options": {"transform": "[output.trim()]"}},
    {"assert": [OSLO | {"weight": 3}, LONG], "threshold": 0.8},
    {"assert": [{"type": "assert-set", "threshold": 0.3, "assert": [OSLO, LONG]}]},
    {"assert": [{"type": "assert-set", "assert": [OSLO, LONG]}, OSLO | {"type": "not-contains", "weight": 0}]},
]


def all_tests() -> list[dict]:
    pairs = [(test, text) for test in WHOLE_TESTS for text in TEXTS]
    for assertions, outputs in ((ON_TEXT, TEXTS), (ON_JSON, DOCUMENTS)):
        for kind, values in assertions.items():
            for value, output, prefix in product(values, outputs, ("", "not-")):
                assertion = {"type": prefix + kind} | ({} if value is None else {"value": value})
                pairs.append(({"assert": [assertion]}, output))
    for name, samples in FORMATS.items():
        assertion = {"type": "is-json", "value": {"type": "string", "format": name}}
        pairs += [({"assert": [assertion]}, json.dumps(sample)) for sample in samples]
    tests = (test | {"vars": VARS, "providerOutput": output} for test, output in pairs)
    return [test | {"description": str(number)} for number, test in enumerate(tests)]


def promptfoos_verdicts(config: Path, home: Path) -> dict[str, bool]:
    program = [PEERS / "node/bin/node", PEERS / "promptfoo/node_modules/promptfoo/dist/src/entrypoint.js"]
    options = ["eval", "-c", config, "-o", home / "results.json", "--no-cache", "--no-write", "--no-table"]
    off = {f"PROMPTFOO_DISABLE_{feature}": "1" for feature in ("TELEMETRY", "UPDATE", "SHARING")}
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), **off}
    subprocess.run(["unshare", "-n", *program, *options], env=environment, capture_output=True, check=False)
    results = json.loads((home / "results.json").read_text())["results"]["results"]
    return {result["testCase"]["description"]: result["success"] for result in results}


def main() -> None:
    tests = all_tests()
    with tempfile.TemporaryDirectory() as scratch:
        folder = suites.blank_suite(Path(scratch, "suite"), generate={"model": "stored"})
        config = folder / "data/cases/promptfooconfig.json"
        config.write_text(json.dumps({"prompts": ["Answer."], "providers": ["echo"], "tests": tests}))
        for name, content in FILES.items():
            (config.parent / name).write_text(content)
        for stage in ("prepare", "generate", "grade"):
            suites.command(folder, "python", "src/run.py", stage)
        rows = {name: map(json.loads, (folder / f"data/run/{name}.jsonl").open()) for name in ("cases", "grades")}
        ours = {case["name"]: grade["status"] for case, grade in zip(rows["cases"], rows["grades"], strict=True)}
        theirs = promptfoos_verdicts(config, Path(scratch))
    differing = [test for test in tests if ours[test["description"]] != ("fail", "pass")[theirs[test["description"]]]]
    for test in differing:
        print(ours[test["description"]], json.dumps(test["assert"]), repr(test["providerOutput"]))
    print(f"{len(tests) - len(differing):,} of {len(tests):,} verdicts agree. Ours: {dict(Counter(ours.values()))}")
    sys.exit(bool(differing))


if __name__ == "__main__":
    main()
