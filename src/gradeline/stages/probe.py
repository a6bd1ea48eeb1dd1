"""Judge altered copies of some texts."""

from gradeline.common.wording import counted
from gradeline.project import layout
from gradeline.project.params import read_params
from gradeline.project.runs import Run, write_metrics
from gradeline.stages.shared import open_suite, report_calls, save_rows
from gradeline.trust.bias import measure_bias
from gradeline.trust.probes import chosen_probes
from gradeline.trust.probing import candidates, run_probes


def run() -> int:
    results, settings = Run(), read_params().probe
    suite = open_suite(results, layout.PROBES, with_cases=bool(settings.texts))
    pool = candidates(suite, results) if settings.texts else []
    probes = chosen_probes(settings) if pool else []
    rows = run_probes(suite, pool, probes)
    save_rows(suite, layout.PROBES, rows)
    write_metrics("probe", {"judge": suite.judge.name if rows else None} | measure_bias(suite, rows, probes))
    return report_calls(
        suite, f"Ran {counted(len(probes), 'probe')} on {counted(len({r.source for r in rows}), 'text')}"
    )
