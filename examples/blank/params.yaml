data:
  cases: data/cases
  labels: data/labels
generate:
  model: anthropic:claude-sonnet-5-6  # or ollama:NAME, openai:NAME, python:FILE:FUNCTION, command:..., a URL, or stored
  prompt: data/prompts/system.md
  options: {max_tokens: 4096}  # thinking counts too; the spend cap sets this much aside for each call
  watch: []
  concurrency: auto  # set 1 if calls to your own code share files or ports
  repeats: 1
  seed: 0
judge:
  model: anthropic:claude-opus-5-6  # called only for cases with a rubric
  prompt: data/prompts/judge.md
  rubric: none
  options: {max_tokens: 4096}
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
