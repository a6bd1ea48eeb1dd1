"""Whatever the order of edits, runs and accepts, a PASS means that no accepted pass has been lost unseen."""

import random
from dataclasses import dataclass, field

import pytest

from gradeline.cli import accepting
from gradeline.project.project import Project
from gradeline.stages import run_stage
from repo import STAGES, case
from server import Say

CHECKS = {
    "loose": [{"type": "not_contains", "value": "WORSE"}],
    "usual": [{"type": "not_contains", "value": "BAD"}],
    "strict": [{"type": "not_contains", "value": "BAD"}, {"type": "contains", "value": "ok"}],
}


@dataclass
class World:
    """The target fails the cases that its prompt names."""

    chance: random.Random
    broken: set = field(default_factory=set)
    checks: dict = field(default_factory=lambda: {f"c{n}": "usual" for n in range(10)})
    spaces: dict = field(default_factory=dict)
    comment: int = 0
    repeats: int = 1
    seed: int = 0
    passed_when_accepted: set = field(default_factory=set)
    has_only_harmless_edits: bool = True

    def pick(self):
        """Mostly a broken case, as someone would who wants to hide it."""
        hidden = sorted(self.broken & self.checks.keys())
        return self.chance.choice(hidden if hidden and self.chance.random() < 0.8 else sorted(self.checks))

    def edit(self):
        harmless = ["comment", "reorder", "add", "tighten", "repeat", "reseed"]
        kind = self.chance.choice([*harmless, "break", "break", "break", "fix", "remove", "space", "loosen"])
        self.has_only_harmless_edits &= kind in harmless
        name = self.pick()
        match kind:
            case "comment":
                self.comment += 1
            case "reorder":
                self.checks = dict(self.chance.sample(sorted(self.checks.items()), len(self.checks)))
            case "add":
                self.checks[f"n{self.chance.randrange(10**6)}"] = "usual"
            case "tighten" if self.checks[name] == "usual":
                self.checks[name] = "strict"
            case "repeat":
                self.repeats = 3 - self.repeats
            case "reseed":
                self.seed += 1
            case "break":
                self.broken.add(self.chance.choice(sorted(self.checks)))
            case "fix":
                self.broken.discard(name)
            case "remove":
                del self.checks[name]
            case "space":
                self.spaces[name] = self.spaces.get(name, "") + " "
            case "loosen":
                self.checks[name] = "loose"

    def write(self, repo):
        repo.cases(*(case(n, n + self.spaces.get(n, ""), checks=CHECKS[kind]) for n, kind in self.checks.items()))
        repo.write("data/prompts/system.md", " ".join([str(self.comment), *sorted(self.broken)]))
        repo.params(generate={"model": "openai:m", "repeats": self.repeats, "seed": self.seed})

    def accept(self):
        self.passed_when_accepted = {n for n, kind in self.checks.items() if kind != "loose" and n not in self.broken}
        self.has_only_harmless_edits = True


def run(repo):
    for stage in STAGES:
        run_stage(Project(repo.path), stage)
    return repo.detail("gate")["verdict"]


@pytest.mark.parametrize("seed", range(8))
def test_a_lost_pass_always_trips_and_harmless_edits_never_do(repo, server, monkeypatch, seed):
    def respond(asked):
        return Say("BAD" if asked.user.strip() in asked.body["messages"][0]["content"].split() else "ok")

    server.respond = respond
    monkeypatch.setattr(accepting, "dvc", lambda *_: run(repo))  # the same stages, without DVC's start-up
    world = World(random.Random(seed))
    repo.params(gate={"old_side": seed % 2 == 0})
    for step in range(12):
        for _ in range(world.chance.randint(1, 3) if step else 0):
            world.edit()
        world.write(repo)
        verdict = run(repo)
        if world.broken & world.passed_when_accepted:
            assert verdict == "TRIPPED", world
        elif step and world.has_only_harmless_edits:
            assert verdict == "PASS", repo.reasons()
        if step == 0 or world.chance.random() < 0.6:
            accepting.accept_run(Project(repo.path), ask=False)
            world.accept()
            assert repo.detail("gate")["verdict"] == "PASS"
