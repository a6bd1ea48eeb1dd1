"""Gets each case's outputs."""

from datetime import UTC, date, datetime

import msgspec

from gradeline.common.hashes import digest
from gradeline.common.wording import counted
from gradeline.core.metrics import Inputs
from gradeline.overlap import generate_run
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.runs import write_metrics
from gradeline.scoring.measures import OutputMeter
from gradeline.stages.input_parts import of_files, of_params
from gradeline.stages.shared import StageResult, finish_stage, open_suite, replacing_rows, short_hash
from gradeline.suite import Suite


def _inputs(suite: Suite, stored_requests: list[tuple[str, str]]) -> Inputs:
    params, target = suite.params.generate, suite.target
    return {
        "model": target.model.name if target.model else "stored",
        "prompt": short_hash(target.prompt.text),
        "options": short_hash([params.options, target.tools]),
        "code or endpoint": f"#{target.model.origin[:8]}" if target.model else None,
        "stored output": None if target.model else f"#{digest(sorted(stored_requests))[:8]}",
        **({"simulated user": short_hash(params.user)} if params.user.model else {}),
        "version": params.version,
        "seed": params.seed,
        "repeats": params.repeats,
    }


def _input_parts(project: Project) -> dict[str, Inputs]:
    params = project.params.generate
    return {
        "prompt": of_files(project, [params.prompt]),
        "options": of_params("generate.options", params.options) | of_files(project, [params.tools]),
        "simulated user": of_params("generate.user", msgspec.to_builtins(params.user)) if params.user.model else {},
    }


def _age(oldest_output: str) -> str:
    days = (datetime.now(UTC).date() - date.fromisoformat(oldest_output)).days
    return f"the oldest made {counted(days, 'day')} ago" if days else "all made today"


def run(project: Project) -> StageResult:
    meter, stored_requests = OutputMeter(), []
    with open_suite(project, project.run(), "target") as suite:
        is_stored = suite.target.model is None
        with replacing_rows(suite, layout.OUTPUTS) as add:
            for output in generate_run(suite):
                add(output)
                meter.add(output)
                if is_stored:
                    stored_requests.append((output.id, output.request))
        metrics = meter.metrics()
        metrics.stored = is_stored
        metrics.is_own_code = any(model.is_own_code for model in suite.target_models())
        metrics.inputs = _inputs(suite, stored_requests)
        metrics.input_parts = _input_parts(project)
        write_metrics(project.root, "generate", metrics)
        done = counted(meter.outputs, "output")
        if suite.caller.replayed and metrics.oldest_output:
            done += f", {_age(metrics.oldest_output)}"
        return finish_stage(suite, done)
