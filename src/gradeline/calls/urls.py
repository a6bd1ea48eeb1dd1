"""Addresses of servers."""

from ipaddress import ip_address
from urllib.parse import parse_qsl, urlencode, urlsplit

from gradeline.project.variables import has_secret_name


def without_credentials(url: str) -> str:
    """The address with no user, password or query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")


def public_address(url: str) -> str:
    """The address with those of its query's parameters that hold no secret, such as Azure's `api-version`."""
    kept = [(name, value) for name, value in parse_qsl(urlsplit(url).query) if not has_secret_name(name)]
    return without_credentials(url) + (f"?{urlencode(kept)}" if kept else "")


def with_path(url: str, path: str) -> str:
    """Adds to the path of a URL, ahead of its query."""
    parts = urlsplit(url)
    return parts._replace(path=parts.path.rstrip("/") + path).geturl()


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
