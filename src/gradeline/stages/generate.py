"""Get each case's output."""

from datetime import UTC, date, datetime
from pathlib import Path

from gradeline.common.hashes import digest, digest_in_any_order, digest_path
from gradeline.common.wording import counted
from gradeline.project import layout
from gradeline.project.runs import Run, write_metrics
from gradeline.scoring.measures import measure_outputs
from gradeline.stages.shared import open_suite, report_calls, save_rows
from gradeline.suite import Suite


def _inputs(suite: Suite) -> dict[str, object]:
    """What a summary names when it says what changed. A value that starts with # is a hash."""
    params, model = suite.params.generate, suite.target.model
    return {
        "model": model.name if model else "stored",
        "prompt": f"#{digest(suite.target.prompt.text)[:8]}",
        "options": f"#{digest_in_any_order([params.options, suite.target.tools])[:8]}",
        "code or endpoint": f"#{model.origin[:8]}" if model else None,
        "watched files": f"#{digest([digest_path(Path(path)) for path in params.watch])[:8]}",
        "stored outputs": None if model else f"#{digest(sorted((c.id, c.output) for c in suite.cases.values()))[:8]}",
        "version": params.version,
        "seed": params.seed,
        "repeats": params.repeats,
    }


def run() -> int:
    suite = open_suite(Run(), layout.OUTPUTS)
    outputs = suite.generate(suite.samples(range(suite.params.generate.repeats)))
    save_rows(suite, layout.OUTPUTS, outputs)
    metrics = measure_outputs(outputs)
    write_metrics("generate", metrics | {"stored": suite.target.model is None, "inputs": _inputs(suite)})
    done = counted(len(outputs), "output")
    if suite.caller.replayed and metrics["oldest_output"]:
        days = (datetime.now(UTC).date() - date.fromisoformat(metrics["oldest_output"])).days
        done += f", the oldest made {counted(days, 'day')} ago" if days else ", all made today"
    return report_calls(suite, done)
