"""Judges altered copies of some answers."""

from gradeline.common.wording import counted
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.runs import write_metrics
from gradeline.stages.shared import StageResult, finish_stage, open_suite, replacing_rows
from gradeline.trust.bias import measure_bias
from gradeline.trust.probes import chosen_probes
from gradeline.trust.probing import Pool, run_probes


def run(project: Project) -> StageResult:
    results = project.run()
    with open_suite(project, results, "judge") as suite:
        pool = Pool(suite, results) if project.params.probe.texts else None
        probes = pool.fitting(chosen_probes(suite.caller.own_code("judge"))) if pool and pool.candidates else []
        with replacing_rows(suite, layout.PROBES) as add:
            rows = run_probes(suite, pool, probes) if pool else []
            for row in rows:
                add(row)
        metrics = measure_bias(suite, rows, probes)
        metrics.judge = suite.panel.name if rows else None
        write_metrics(project.root, "probe", metrics)
        texts = len({row.source for row in rows})
        return finish_stage(suite, f"Ran {counted(len(probes), 'probe')} on {counted(texts, 'text')}")
