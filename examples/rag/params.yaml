data:
  cases: data/cases
  labels: data/labels
generate:
  model: python:src/assistant.py:answer
  prompt: data/prompts/assistant.md
  options: {}
  watch: []
  concurrency: auto  # set 1 if calls to your own code share files or ports
  repeats: 1
  seed: 0
judge:
  model: python:src/stand_in.py:judge  # or anthropic:claude-opus-5-6, or ollama:llama3.2
  prompt: data/prompts/judge.md
  rubric: rubrics/answer.yaml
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
