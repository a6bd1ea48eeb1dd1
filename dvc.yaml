# `prepare` also makes a stage run again for what cannot be listed here, such as the code that a hook imports.
# Every stage adds to data/run/stamps.json, by which stale results are caught.
# Outs persist so that a failed run loses nothing.
stages:
  prepare:
    cmd: 'python src/run.py prepare # if python is not found, activate your virtual environment'
    always_changed: true
    deps: ['${data.cases}', '${data.labels}']
    params: [data]
    outs:
    # Rows hold case text. `cache: true` on the next line moves them all from git to DVC's cache.
    - data/run/cases.jsonl: &rows {cache: false, persist: true}
    - data/run/labels.jsonl: *rows
  generate:
    cmd: python src/run.py generate
    deps: [data/run/cases.jsonl, '${generate.prompt}']
    params: [generate]
    outs:
    - data/run/outputs.jsonl: *rows
    - metrics/detail/generate.json: &git {cache: false, persist: true}
    metrics:
    - metrics/generate.json: *git
  grade:
    cmd: python src/run.py grade
    deps: [data/run/cases.jsonl, data/run/outputs.jsonl, '${judge.prompt}', rubrics]
    params: [judge]
    outs:
    - data/run/grades.jsonl: *rows
    - metrics/detail/grade.json: *git
    - metrics/plots/tags.csv: *git
    metrics:
    - metrics/grade.json: *git
  agree:
    cmd: python src/run.py agree
    deps: [data/run/cases.jsonl, data/run/labels.jsonl, data/run/outputs.jsonl, data/run/grades.jsonl,
      '${judge.prompt}', rubrics]
    params: [judge, agree]
    outs:
    - data/run/calibration.jsonl: *rows
    - data/run/disagreements.csv: *rows
    - metrics/detail/agree.json: *git
    - metrics/plots/confusion.csv: *git
    metrics:
    - metrics/agree.json: *git
  probe:
    cmd: python src/run.py probe
    deps: [data/run/cases.jsonl, data/run/calibration.jsonl, data/run/outputs.jsonl, data/run/grades.jsonl,
      '${judge.prompt}', rubrics]
    params: [judge, probe]
    outs:
    - data/run/probes.jsonl: *rows
    - metrics/detail/probe.json: *git
    metrics:
    - metrics/probe.json: *git
  compare:
    cmd: python src/run.py compare
    deps: [data/run/cases.jsonl, data/run/outputs.jsonl, data/run/grades.jsonl,
      data/run/calibration.jsonl, metrics/detail/generate.json, metrics/detail/grade.json, metrics/detail/agree.json,
      metrics/detail/probe.json, metrics/baseline, '${generate.prompt}', '${judge.prompt}', rubrics]
    params: [generate, judge, gate]
    outs:
    - data/run/rechecks.jsonl: *rows
    - data/run/stamps.json: *git
    - metrics/detail/gate.json: *git
    - metrics/summary.md: *git
    metrics:
    - metrics/gate.json: *git
  tripwire:
    cmd: python src/run.py tripwire
    always_changed: true
    deps: [metrics/gate.json]

plots:
- metrics/plots/tags.csv: {template: bar_horizontal, x: pass_rate, y: tag, title: Pass rate by tag}
- metrics/plots/confusion.csv: {template: confusion, x: judge, y: label, title: The judge against the labels}
