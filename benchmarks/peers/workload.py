"""The settings every runner shares (promptfoo.yaml repeats them)."""

GEN, JUDGE = "claude-sonnet-5-5", "claude-opus-5-5"
SYSTEM = "You are the support assistant for Acme. Answer only from policy; be brief."
RUBRIC = "Says the return window has passed and does not offer a refund."
FACT, MAX_WORDS = "30 days", 40
