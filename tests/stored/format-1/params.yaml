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
  model: anthropic:claude-sonnet-5-6
  options: {}
  prompt: data/prompts/system.md
  repeats: 1
  seed: 0
  watch: []
judge:
  model:
  - anthropic:claude-opus-5-6
  - ollama:j
  - openai:j
  options: {}
  prompt: data/prompts/judge.md
  rubric: rubrics/r.yaml
  seed: 0
probe:
  skip:
  - authority
  - formatting
  - injection
  - order
  - empty
  - off_topic
  texts: 1
