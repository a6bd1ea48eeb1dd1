"""promptfoo's tests. Each assertion keeps promptfoo's meaning, or is refused by name. None of their code is run."""

from gradeline.loaders.promptfoo.cells import test_of_row
from gradeline.loaders.promptfoo.configs import Config, is_config, is_test

__all__ = ["Config", "is_config", "is_test", "test_of_row"]
