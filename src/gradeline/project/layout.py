"""Where things stand in an eval repository, relative to the folder that holds `dvc.yaml`."""

from pathlib import Path

STAGES = ("prepare", "generate", "grade", "agree", "probe", "compare")  # those that write results

PIPELINE = Path("dvc.yaml")
LOCK = Path("dvc.lock")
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
STAMPS = RUN / "stamps.json"
OLD_STAMPS, OLD_FINGERPRINTS = RUN / "stamps", RUN / "fingerprints"  # of format 1; `upgrade` removes them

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
HEADLINES = {  # the few figures that DVC shows
    "generate": METRICS / "generate.json",
    "grade": METRICS / "grade.json",
    "agree": METRICS / "agree.json",
    "probe": METRICS / "probe.json",
    "compare": METRICS / "gate.json",
}

GENERATED = (  # all that a run writes, file by file, since a team's own stages may use the same folders
    *(LOCK, STAMPS, OLD_STAMPS, OLD_FINGERPRINTS),
    *(CASES, LABELS, OUTPUTS, GRADES, CALIBRATION, DISAGREEMENTS, PROBES, RECHECKS),
    *(SUMMARY, TAGS_PLOT, CONFUSION_PLOT),
    *HEADLINES.values(),
    *(DETAIL / headlines.name for headlines in HEADLINES.values()),
)


def in_baseline(rows: Path) -> Path:
    return BASELINE_ROWS / rows.name


def detail(stage: str) -> Path:
    return DETAIL / f"{stage}.json"
