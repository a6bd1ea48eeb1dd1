"""The stages' entry: `python src/run.py STAGE`. A script, so that a queued experiment runs its own code."""

import sys

try:
    from gradeline.stages import main
except ModuleNotFoundError as error:
    sys.exit(f"{sys.executable} has no {error.name}. Activate the virtual environment in which gradeline is installed.")

if __name__ == "__main__":
    main()
