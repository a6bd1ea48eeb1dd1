"""Environment variables: which hold secrets, which belong to the machine, and `.env` files."""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from urllib.parse import unquote

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$|(^|_)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|AUTH)(_|$)|._PWD$")
_SURELY_SECRET_NAME = re.compile(r"(API|ACCESS|PRIVATE|LICEN[CS]E)_?KEY|SECRET|PASSWORD|(TOKEN|PASS|PASSWD|PWD|AUTH)$")
SHORTEST_KEY = 16
_OF_MACHINE = re.compile(
    r"PATH|HOME|USER|USERNAME|LOGNAME|LNAME|SHELL|SHLVL|PWD|OLDPWD|HOSTNAME|TMP|TEMP|TMPDIR|LANG|LANGUAGE|TERM|COLUMNS|"
    r"LINES|DISPLAY|NETRC|CI|APPDATA|LOCALAPPDATA|USERPROFILE|SYSTEMROOT|CUDA_VISIBLE_DEVICES|(NO|FORCE|CLI)_?COLOR|"
    r"COLORTERM|\w*_PROXY|\w*_CA_BUNDLE|\w*_CONFIG_DIR|(SSL|PYTHON|VIRTUAL_ENV|CONDA|_)\w*|"
    r"(LC|XDG|LD|DYLD|DVC|GRADELINE|GIT|GITHUB|RUNNER|PYTEST|OMP|MKL|OPENBLAS|DASK|MALLOC|TERM)_\w*"
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_URL_PARAMETER = re.compile(r"[?&;]([\w-]+)=([^&;\s]+)")


def has_secret_name(name: str) -> bool:
    """For the name of a variable, a header or a URL's parameter."""
    return bool(_SECRET_NAME.search(name.upper().replace("-", "_")))


def secrets_in(name: str, value: str) -> list[str]:
    """The secrets that a variable holds: its whole value, or the credentials inside a URL."""
    value = value.strip()
    in_url = []
    if "://" in value:
        in_url += _URL_PASSWORD.findall(value)
        in_url += [given for parameter, given in _URL_PARAMETER.findall(value) if has_secret_name(parameter)]
    # AUTH_URL and TOKEN_FILE say where a secret is to be had, and are none themselves.
    is_address = name.upper().endswith(("_URL", "_URI", "_ENDPOINT", "_HOST", "_FILE", "_PATH", "_DIR", "_SOCK"))
    whole = [value] if value and has_secret_name(name) and not is_address else []
    return [*whole, *in_url, *map(unquote, in_url)]


def without_secrets(name: str, value: str | None, not_secret: Collection[str]) -> str | None:
    """What counts of a variable when results are compared. Teammates have different keys, and must share results.

    A short value under a name such as SORT_KEY or TOKEN_LIMIT is a setting, and a change to it must not be missed.
    """
    if value is None or name in not_secret:
        return value
    secrets = secrets_in(name, value)
    if value.strip() in secrets:
        is_setting = len(value.strip()) < SHORTEST_KEY and not _SURELY_SECRET_NAME.search(name.upper())
        return value if is_setting else None
    for secret in secrets:
        value = value.replace(secret, "")
    return value


def is_of_machine(name: str) -> bool:
    """Whether a variable says how this machine or this run is set up, and so differs between teammates."""
    return bool(_OF_MACHINE.fullmatch(name.upper()))


def settings_in(values: Mapping[str, str], not_secret: Collection[str]) -> dict[str, str]:
    """The variables that hold no secret and are not the machine's own."""
    own = {name: value for name, value in values.items() if not is_of_machine(name)}
    return {name: value for name, value in own.items() if without_secrets(name, value, not_secret) == value}


def read_env_file(path: Path, *, expand: bool = False) -> dict[str, str]:
    """The variables of a `.env` file, or none if there is no such file."""
    if not path.is_file():
        return {}
    from io import StringIO

    from dotenv import dotenv_values

    text = path.read_text(encoding="utf-8-sig", errors="replace")
    values = dotenv_values(stream=StringIO(text), interpolate=expand)
    return {name: value for name, value in values.items() if value is not None}


def env_file_text(values: Mapping[str, str]) -> str:
    return "".join(f"{name}={json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items())
