data:
  cases: data/cases
  labels: data/labels
  graders:  # the task list's own
    exact_match: src/graders.py:exact_match
    set_match: src/graders.py:set_match
generate:
  model: python:src/agent.py:run  # or a model, with `tools: data/tools.yaml`
  user:
    model: python:src/stand_in.py:user  # or a model
  prompt: data/prompts/agent.md
  options: {}
  watch: []
  concurrency: auto  # set 1 if calls to your own code share files or ports
  repeats: 1
  seed: 0
judge:
  model: python:src/stand_in.py:judge  # or a model
  prompt: data/prompts/judge.md
  rubric: rubrics/report.yaml
  options: {}
  concurrency: auto
  seed: 0
agree:
  min_kappa: 0.4
  min_tpr: 0.7
  min_tnr: 0.7
  min_labels: 20
probe:
  texts: 20
  skip: []
gate:
  alpha: 0.05
  must_pass: []
  max_errors: 0.05
  limits: {}
