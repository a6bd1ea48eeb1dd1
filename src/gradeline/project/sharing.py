"""Where this machine's copy of a suite differs from what teammates and CI have. It is said before the commit."""

import shlex
from collections.abc import Iterator
from configparser import ConfigParser
from pathlib import Path
from urllib.parse import urlsplit

from gradeline.common.errors import GradelineError
from gradeline.common.files import read_text
from gradeline.common.git import git, git_names
from gradeline.common.wording import counted
from gradeline.project import layout
from gradeline.project.project import Project
from gradeline.project.stamps import read_stamps
from gradeline.project.tree import is_clutter, is_under

REQUIREMENTS = "requirements.txt"
_FOR_INSTALLING = ("src/run.py", REQUIREMENTS, "constraints.txt", "vendor")
# DVC needs a further package for each of these kinds of remote.
_PLUGINS = {kind: kind for kind in ("s3", "gs", "azure", "ssh", "gdrive", "oss", "hdfs", "webhdfs", "webdav")}
_PLUGINS["webdavs"] = "webdav"
MOST_NAMED = 20


def _needed_in_a_clone(project: Project) -> set[str]:
    pipeline, stamps = project.pipeline, read_stamps(project.files)
    names = {*_FOR_INSTALLING, layout.PIPELINE.as_posix(), layout.PARAMS.as_posix()}
    for stage in layout.STAGES:
        names.update(path.as_posix() for path in (*pipeline.deps(stage), *pipeline.outs(stage)))
        names.update(stamps.fingerprint(stage).files)
    paths = ((project.folder / name).resolve() for name in names)
    return {path.as_posix() for path in paths if path.is_relative_to(project.repository)}


def _is_kept_by_dvc(project: Project, name: str) -> bool:
    path = Path(name)
    is_cached_out = path.parent == layout.RUN and path.suffix != ".json" and project.pipeline.private
    return is_cached_out or any((project.root / f"{each}.dvc").is_file() for each in (path, *path.parents[:-1]))


def _ignored_by_mistake(project: Project) -> list[str]:
    options = ("--others", "--ignored", "--exclude-standard")
    ignored = git_names(project.root, "--literal-pathspecs", "ls-files", *options, paths=_needed_in_a_clone(project))
    if {layout.STAMPS.as_posix(), layout.SUMMARY.as_posix()} <= set(ignored):  # a team that leaves the run to CI
        results = [path.as_posix() for path in layout.GENERATED]
        ignored = [name for name in ignored if not is_under(name, results)]
    read = (name for name in ignored if not any(map(_is_passed_over, Path(name).parts)))
    return [name for name in read if not _is_kept_by_dvc(project, name)]


def _is_passed_over(name: str) -> bool:
    return is_clutter(name) or (name.startswith(".") and name != "..")


def _shared_remote(project: Project) -> str | None:
    """The URL of DVC's default remote, as the committed configuration has it."""
    config = ConfigParser(interpolation=None, strict=False)
    folders = (project.folder, *project.folder.parents)
    config.read(next((folder / ".dvc/config" for folder in folders if (folder / ".dvc").is_dir()), []), "utf-8")
    name = config.get("core", "remote", fallback="")
    return config.get(f"'remote \"{name}\"'", "url", fallback=None)


def _remote_problems(project: Project) -> Iterator[str]:
    url, requirements = _shared_remote(project), project.root / REQUIREMENTS
    if url is None:
        yield "DVC keeps the data and has no remote, so no one else can pull it. Run `dvc remote add -d storage URL`."
    elif (plugin := _PLUGINS.get(urlsplit(url).scheme)) and requirements.exists():
        lines = [line for line in read_text(requirements).lower().splitlines() if line.startswith("dvc")]
        if not any(plugin in line or "[all]" in line for line in lines):
            yield (
                f"CI cannot pull from this remote until {REQUIREMENTS} has the line `dvc[{plugin}]`, "
                "and the workflow's step that pulls has credentials."
            )


def problems_in_a_clone(project: Project) -> Iterator[str]:
    if ignored := _ignored_by_mistake(project):
        yield (
            f"Git ignores {counted(len(ignored), 'file')} that teammates and CI need, so `gradeline verify` would "
            f"fail there. Lift the rule, or run: git add --force {shlex.join(ignored[:MOST_NAMED])}"
        )
    if project.pipeline.private:
        yield from _remote_problems(project)


def refuse_data_that_was_not_pulled(project: Project) -> None:
    """DVC takes a stale copy of its data for an edit, and points back at it. That would drop a teammate's cases."""
    data = project.params.data
    pointers = [name for name in (f"{data.cases}.dvc", f"{data.labels}.dvc") if (project.root / name).is_file()]
    for name in git_names(project.root, "ls-files", "--modified", paths=pointers) if pointers else ():
        blob = git(project.root, "hash-object", "--", name)
        if git(project.root, "log", "-1", "--format=%h", f"--find-object={blob}", "--", name):
            raise GradelineError(
                f"{name.removesuffix('.dvc')} is as it was in an earlier commit, so it may not have been pulled. "
                f"Run `git restore {name}` and `dvc pull`. If you mean to go back to it, run `git add {name}`."
            )
