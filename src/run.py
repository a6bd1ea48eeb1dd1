"""The stages' entry: `python src/run.py STAGE`. A script, so that a queued experiment runs its own code."""

from gradeline.stages import main

if __name__ == "__main__":
    main()
