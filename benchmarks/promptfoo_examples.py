"""How many of promptfoo's example configs load. Usage: python -m benchmarks.promptfoo_examples FOLDER

FOLDER is the `examples` folder of promptfoo's repository, or a part of it. A config loads if all of its tests do,
through the checks that `prepare` makes. Configs with no assertion are not counted.
"""

import re
import sys
from collections import Counter
from pathlib import Path

from gradeline.calls.caller import Caller
from gradeline.common.errors import GradelineError
from gradeline.inputs import read_inputs
from gradeline.project.params import Data, Generate, Judge, Params
from gradeline.project.project import Project


def first_fault(examples: Path, config: Path) -> str | None:
    """No call is made. The target takes any case, and its prompt is this file."""
    params = Params(
        data=Data(cases=str(config.relative_to(examples)), labels="labels"),
        generate=Generate(model="command:true", prompt="prompt.txt"),
        judge=Judge(model="openai:judge", embeddings="openai:embedder"),
    )
    try:
        inputs = read_inputs(Caller(Project(examples, params)))
    except GradelineError as error:
        return str(error).splitlines()[0]
    return None if inputs.suite.cases else "no assertion"


def main() -> None:
    examples = Path(sys.argv[1]).resolve()
    (examples / "labels").mkdir(exist_ok=True)
    (examples / "prompt.txt").write_text("Answer.")
    faults = {config: first_fault(examples, config) for config in sorted(examples.rglob("promptfooconfig*.yaml"))}
    counted = [fault for fault in faults.values() if fault != "no assertion"]
    causes = Counter(re.sub(r"^\S+:\d+: (case '.*?': )?", "", fault)[:110] for fault in counted if fault)
    for cause, count in causes.most_common():
        print(f"{count:4} {cause}")
    print(f"{counted.count(None)} of {len(counted)} load: {counted.count(None) / len(counted):.0%}")


if __name__ == "__main__":
    main()
