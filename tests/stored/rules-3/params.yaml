agree:
  min_kappa: 0.4
  min_labels: 20
  min_tnr: 0.7
  min_tpr: 0.7
data:
  cases: data/cases
  labels: data/labels
gate:
  alpha: 0.05
  limits: {}
  max_errors: 0.05
  must_pass: []
  samples: 2
generate:
  concurrency: auto
  model: http://127.0.0.1:9/ask
  options:
    max_tokens: 4096
  prompt: data/prompts/system.md
  repeats: 2
  seed: 1
  version: '1'
  watch: []
judge:
  concurrency: auto
  model: anthropic:claude-opus-5-6
  options:
    max_tokens: 4096
  prompt: data/prompts/judge.md
  rubric: none
  seed: 0
probe:
  skip: []
  texts: 1
