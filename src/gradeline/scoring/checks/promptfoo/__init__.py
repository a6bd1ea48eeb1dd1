"""The checks that promptfoo's assertions become where none of gradeline's own has the same meaning."""

from gradeline.scoring.checks.promptfoo import schemas, scripts, sets, text

_REGISTERED = (schemas, scripts, sets, text)
