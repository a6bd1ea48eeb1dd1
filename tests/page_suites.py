"""The suites that the pages' tests share, and ways to open their pages."""

import base64
import gzip
import os
import re
import shutil
from contextlib import contextmanager

import pytest
from filelock import FileLock

from browsers import SCRIPT
from gradeline.common.errors import Faults
from gradeline.loaders.labels import label_rows
from repo import NOT_BAD, Repo, case

OLD_WORDS = "You may return the lamp within a month, and we pay the postage."
NEW_WORDS = "BAD news: nothing can be sent back once its box is open."
HOSTILE_ID = f"a&b#{SCRIPT}"
FILLERS = 600

TALK = [
    {"role": "system", "content": "A rule of the shop.\n" * 100},
    {"role": "user", "content": "Where is my parcel?"},
    {
        "role": "assistant",
        "tool_calls": [{"id": "1", "type": "function", "function": {"name": "track", "arguments": '{"order": "A7"}'}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": "Left the depot. " * 100 + "Signed for."},
    {"role": "assistant", "content": "It has arrived."},
]

SHOP = f"""
def hook(case, prompt):
    is_new = "new" in prompt.split()
    if case["id"].startswith("erring") and (case["id"] == "erring-always" or case["sample"] % 2):
        raise ValueError("the shop is down")
    return {{
        "reworded": {NEW_WORDS!r} if is_new else {OLD_WORDS!r},
        "tools": {{"text": "Done.", "actions": [{{"name": "cancel" if is_new else "refund"}}]}},
        "repaired": "Fine now." if is_new else "BAD before.",
        "erring-sometimes": f"Answer number {{case['sample']}}.",
        "huge": "BAD " + "Some more words follow here.\\n" * 1750 + "The very end.",
        "endless": "On and on. " * 10_000 + "zebra",
        "short": "In a few words.",
        "thirty": "It takes 30 days.",
        "talk": {{"messages": {TALK!r}}},
        "sourced": {{"text": "Rooms seat eight. Tea is free.", "context": ["We have rooms. Rooms seat eight."]}},
        {HOSTILE_ID!r}: {{"text": {SCRIPT!r}, "context": [{SCRIPT!r}], "actions": [{{"name": {SCRIPT!r}}}]}},
    }}.get(case["id"], "Fine.")
"""

SHOP_JUDGE = """
CLAIMS = [{"claim": "Rooms seat eight.", "support": "Rooms seat eight."}, {"claim": "Tea is free.", "support": ""}]

def hook(case, output, rubric):
    scores = {
        "right": {"level": 1 if "BAD" in output else 3, "evidence": output[:3], "reason": "Looked for a bad word."},
        "kind": {"level": 1},
        "rubric": {"level": 1, "evidence": output, "reason": output},
        "faithful": {"claims": CLAIMS},
    }
    return {"scores": {each["name"]: scores[each["name"]] for each in rubric["criteria"]}}
"""

SHOP_RUBRIC = """
criteria:
  - {name: right, description: Follows the policy., levels: {1: is wrong, 2: is half right, 3: is right}, pass: 2}
  - {name: kind, description: Is kind.}
"""

SHOP_LABELS = f"""id,criterion,level,output,rater,note
reworded,right,1,An answer from last year.,First Rater,The policy has changed since.
reworded,right,1,An answer from last year.,Second Rater,
reworded,right,3,"{NEW_WORDS}",First Rater,
reworded,right,2,"{NEW_WORDS}",Second Rater,
repaired,right,3,Fine now.,First Rater,
"{HOSTILE_ID}",rubric,0,"{SCRIPT}",First Rater,"{SCRIPT}"
"""


def _shop_cases():
    judged = {"rubric_file": "rubrics/shop.yaml", "checks": [NOT_BAD]}
    return [
        case("reworded", "May I return the lamp?", tags=["returns"], **judged),
        case("tools", checks=[{"type": "action", "value": "refund"}]),
        case("repaired", **judged),
        case("erring-always"),
        case("erring-sometimes"),
        case("huge"),
        case("endless"),
        case("thirty"),
        case("short", checks=[{"type": "max_words", "value": 30}, {"type": "not_contains", "value": "rude"}]),
        case("talk", "Where is my parcel?", checks=[{"type": "action", "value": "track"}]),
        case("sourced", rubric_file="rubrics/claims.yaml"),
        case(HOSTILE_ID, SCRIPT, tags=[SCRIPT], rubric=SCRIPT, expected=SCRIPT),
        *(case(f"filler-{n}", "Hello?") for n in range(FILLERS)),
    ]


def _build_shop(repo):
    repo.hook("generate", SHOP, repeats=3)
    repo.hook("judge", SHOP_JUDGE)
    repo.params(probe={"texts": 2})
    repo.write("rubrics/shop.yaml", SHOP_RUBRIC)
    repo.write("rubrics/claims.yaml", "criteria: [{name: faithful, kind: claims}]")
    repo.write("data/labels/review.csv", SHOP_LABELS)
    repo.cases(*_shop_cases())
    accept(repo)
    repo.commit()
    repo.run("git", "tag", "before")
    repo.write("data/prompts/system.md", "new")
    repo.rerun()
    repo.commit()
    repo.run("gradeline", "report")


DESK_RUBRIC = """
criteria:
  - {name: right, description: Is right.}
  - {name: depth, pass: 5, levels: {0: a, 1: b, 2: c, 3: d, 4: e, 5: f, 6: g, 7: h, 8: i, 9: j, 10: k}}
"""
DESK_JUDGE = """
def hook(case, output, rubric):
    return {"scores": {each["name"]: {"level": 1, "reason": "The judge's own view."} for each in rubric["criteria"]}}
"""
DESK_TEXTS = 12


def _build_desk(repo):
    repo.params(generate={"model": "stored"})
    repo.hook("judge", DESK_JUDGE, rubric="rubrics/desk.yaml")
    repo.write("rubrics/desk.yaml", DESK_RUBRIC)
    outputs = (f"Answer {n}." + "\nOne more line." * 100 for n in range(DESK_TEXTS))
    repo.cases(*({"id": f"c{n}", "input": f"Question {n}?", "output": text} for n, text in enumerate(outputs)))
    repo.stage("prepare", "generate", "grade")


def _built_once(request, name, build):
    """All of pytest's workers use the one that the first of them builds."""
    base = request.getfixturevalue("tmp_path_factory").getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"shared-{name}"
    with FileLock(folder.with_suffix(".lock")):
        if not (done := folder.with_suffix(".done")).exists():
            build(Repo(shutil.copytree(request.getfixturevalue("blank_original").path, folder / name)))
            done.touch()
    return Repo(folder / name)


@pytest.fixture(scope="session")
def changed_shop(request):
    """A run that tripped, with a case of each kind. Its baseline's commit has the tag `before`. Only to be read."""
    return _built_once(request, "shop", _build_shop)


@pytest.fixture(scope="session")
def shop_report(changed_shop):
    return (changed_shop.path / "gradeline-reports/report.html").as_uri()


@pytest.fixture(scope="session")
def desk_original(request):
    return _built_once(request, "desk", _build_desk)


@pytest.fixture
def desk(desk_original, tmp_path):
    """Long texts to label, on `right` (0 or 1) and then `depth` (0 to 10)."""
    return Repo(shutil.copytree(desk_original.path, tmp_path / "desk"))


def accept(repo):
    """Quicker than through DVC."""
    repo.rerun()
    repo.run("gradeline", "accept")


def report(repo, *options):
    """Writes a report, and gives its address."""
    return repo.run("gradeline", "report", *options).split()[-1]


def unpacked(html):
    """A page with its compressed data in the clear, for a test that looks for words in it."""
    packed = re.findall(rb'type="application/octet-stream">([A-Za-z0-9+/= ]+)<', html)
    return html + b"".join(gzip.decompress(base64.b64decode(each)) for parts in packed for each in parts.split())


@contextmanager
def labelling(repo, *options, rater="First Rater"):
    """Runs `gradeline label`, and gives its process, with the page's address as `url`."""
    with repo.start("gradeline", "label", "--rater", rater, *options) as server:
        try:
            first_line = server.stdout.readline()
            assert "http://" in first_line, first_line + server.stdout.read()
            server.url = first_line.split()[-1]
            yield server
        finally:
            server.kill()


def saved(repo, *columns):
    """These cells of each row that the page saved for the first rater."""
    path = repo.path / "data/labels/first-rater.csv"
    rows = [cells for _, cells in label_rows(path, Faults())] if path.exists() else []
    return [" ".join(row[column] for column in columns).strip() for row in rows]
