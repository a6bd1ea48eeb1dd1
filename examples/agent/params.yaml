data:
  cases: data/cases
  labels: data/labels
  graders:  # the task list's own
    exact_match: src/graders.py:exact_match
    set_match: src/graders.py:set_match
generate:
  model: python:src/agent.py:run
  prompt: data/prompts/agent.md
  options: {}
  watch: []
  concurrency: auto  # set 1 if calls to your own code share files or ports
  repeats: 1
  seed: 0
judge:
  model: none  # name a model here before you add an llm_judge task
  prompt: data/prompts/judge.md
  rubric: none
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
