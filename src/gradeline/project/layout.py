"""Where things stand in an eval repository, relative to the folder that holds `dvc.yaml`."""

from pathlib import Path

PIPELINE = Path("dvc.yaml")
PARAMS = Path("params.yaml")
PRICES = Path("prices.yaml")
BUILT_IN_PRICES = Path(__file__).with_name("prices.yaml")
RUBRICS = Path("rubrics")

REPORTS = Path("gradeline-reports")

RUN = Path("data/run")
CASES = RUN / "cases.jsonl"
LABELS = RUN / "labels.jsonl"
OUTPUTS = RUN / "outputs.jsonl"
GRADES = RUN / "grades.jsonl"
CALIBRATION = RUN / "calibration.jsonl"
DISAGREEMENTS = RUN / "disagreements.csv"
PROBES = RUN / "probes.jsonl"
RECHECKS = RUN / "rechecks.jsonl"
FINGERPRINTS = RUN / "fingerprints"
STAMPS = RUN / "stamps"

METRICS = Path("metrics")
DETAIL = METRICS / "detail"
SUMMARY = METRICS / "summary.md"
TAGS_PLOT = METRICS / "plots/tags.csv"
CONFUSION_PLOT = METRICS / "plots/confusion.csv"
BASELINE = METRICS / "baseline/baseline.json"
BASELINE_ROWS = METRICS / "baseline/rows"
ACCEPTED_OUTPUTS = BASELINE_ROWS / "accepted.jsonl"
INCOMING_BASELINE = METRICS / ".new-baseline"  # while `accept` writes it
BASELINE_FILES = METRICS / "baseline/files"


def in_baseline(rows: Path) -> Path:
    return BASELINE_ROWS / rows.name


def detail(stage: str) -> Path:
    return DETAIL / f"{stage}.json"


def stamp(stage: str) -> Path:
    return STAMPS / f"{stage}.json"


def fingerprint(stage: str) -> Path:
    return FINGERPRINTS / f"{stage}.json"
