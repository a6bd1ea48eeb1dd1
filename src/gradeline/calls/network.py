"""HTTP for every provider and endpoint, so that proxies, certificates and the time limit work alike for all.

No redirect is followed, since it could carry a key elsewhere, and `.netrc` is never read.
"""

import io
import os
import time
from collections.abc import Mapping
from contextlib import closing
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec
import urllib3
from urllib3 import exceptions

from gradeline.calls import settings
from gradeline.calls.errors import FaultError, NoAnswerError, RejectedError, TransientError
from gradeline.calls.limits import MOST_CONNECTIONS
from gradeline.calls.urls import is_loopback, without_credentials
from gradeline.common.errors import TIME_OUT_MARK, GradelineError

if TYPE_CHECKING:
    import ssl

CONNECT_SECONDS = 10
LARGEST_REPLY_BYTES = 1_000_000_000  # a batch's results can be large
_CHUNK_BYTES = 65_536
_CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")  # beside OpenSSL's own SSL_CERT_FILE


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes


class Network:
    """Any number of threads may use it."""

    def __init__(self) -> None:
        self.timeout = settings.timeout()
        self._pools: dict[tuple[str, str], urllib3.PoolManager] = {}
        self._lock = Lock()

    def request(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        """Raises TransientError if no whole reply arrives within the time limit."""
        deadline = time.monotonic() + self.timeout
        try:
            response = self._pool(url).urlopen(
                method,
                url,
                # A large body goes in pieces, since each piece has only as long as a connection has to open.
                body=io.BytesIO(body) if len(body) > _CHUNK_BYTES else body,
                headers={**headers, "content-length": str(len(body))},
                timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=self.timeout),
                retries=False,
                redirect=False,
                preload_content=False,
            )
            with closing(response):
                return Response(response.status, response.headers, _read_until(response, deadline))
        except (exceptions.HTTPError, TimeoutError) as error:
            raise self._meaning(error, url) from None

    def _meaning(self, error: Exception, url: str) -> Exception:
        address = without_credentials(url)
        if isinstance(error, exceptions.ReadTimeoutError | TimeoutError):
            return NoAnswerError(f"no answer within {self.timeout:g} s {TIME_OUT_MARK}")
        if reason := getattr(next(iter(error.args), None), "verify_message", None):
            return GradelineError(
                f"The certificate of {address} is not trusted ({reason}). "
                "If a private authority signed it, set SSL_CERT_FILE to that authority's certificate."
            )
        if isinstance(error, exceptions.LocationValueError):
            return GradelineError(f"Cannot call {address}: it is not a valid URL.")
        if isinstance(error, exceptions.ConnectTimeoutError | exceptions.ProxyError):
            proxy = _proxy_for(url)
            through = f" through the proxy {without_credentials(proxy)}" if proxy else ""
            return TransientError(f"no connection{through}", unreachable=True)
        if isinstance(error, exceptions.SSLError):
            return TransientError(f"no secure connection: {error}", unreachable=True)
        return FaultError("the connection broke before the reply was whole", may_be_billed=True)

    def _pool(self, url: str) -> urllib3.PoolManager:
        parts = urlsplit(url)
        origin = (parts.scheme, parts.netloc)
        with self._lock:
            if origin not in self._pools:
                self._pools[origin] = self._new_pool(url)
            return self._pools[origin]

    def _new_pool(self, url: str) -> urllib3.PoolManager:
        tls = {"ssl_context": self._tls} if url.startswith("https") else {}
        if not (proxy := _proxy_for(url)):
            return urllib3.PoolManager(maxsize=MOST_CONNECTIONS, **tls)  # type: ignore[arg-type]
        from requests.adapters import HTTPAdapter

        try:
            pool: urllib3.PoolManager = HTTPAdapter(pool_maxsize=MOST_CONNECTIONS).proxy_manager_for(proxy, **tls)
        except ValueError:
            advice = "Run `pip install pysocks`" if proxy.startswith("socks") else "Correct its variable"
            raise GradelineError(
                f"Cannot use the proxy {without_credentials(proxy)}. {advice}, or add the server to NO_PROXY."
            ) from None
        return pool

    @cached_property
    def _tls(self) -> "ssl.SSLContext":
        """Trusts what the system trusts, as Anthropic's SDK does."""
        import httpx2

        try:
            context = httpx2.create_ssl_context()
            for path in filter(None, map(os.environ.get, _CERTIFICATE_VARIABLES)):
                context.load_verify_locations(**{"capath" if os.path.isdir(path) else "cafile": path})  # noqa: PTH112
        except OSError as error:
            names = [name for name in ("SSL_CERT_FILE", *_CERTIFICATE_VARIABLES) if os.environ.get(name)]
            raise GradelineError(f"Cannot read the certificates of {' or '.join(names)}: {error}.") from None
        return context


def _proxy_for(url: str) -> str | None:
    if is_loopback(url):
        return None
    from requests import utils

    proxy = utils.select_proxy(url, utils.get_environ_proxies(url))
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


def _read_until(response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
    content = bytearray()
    while chunk := response.read1(_CHUNK_BYTES):
        content += chunk
        if len(content) > LARGEST_REPLY_BYTES:
            raise RejectedError(f"the reply is larger than the limit of {LARGEST_REPLY_BYTES:,} bytes")
        if (seconds_left := deadline - time.monotonic()) <= 0 and not response.closed:
            raise TimeoutError
        if socket := getattr(response.connection, "sock", None):  # it has none once the reply is whole
            socket.settimeout(max(seconds_left, 0.001))
    return bytes(content)


class Poster:
    """Posts JSON to one URL. A user and password in the URL become its credentials."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        parts = urlsplit(url)
        credentials, _, host = parts.netloc.rpartition("@")
        self.url = parts._replace(netloc=host).geturl()
        standard = urllib3.make_headers(accept_encoding=True, user_agent="gradeline")
        self.headers = standard | {"accept": "*/*", "content-type": "application/json"}
        for name, value in headers.items():
            if not (name + value).isprintable() or max(name + value) > "\xff":
                raise GradelineError(f"The header {name!r} holds a character that a header cannot.")
            self.headers[name.lower()] = value
        if credentials:
            self.headers |= urllib3.make_headers(basic_auth=unquote(credentials))
        self.network = Network()

    def post(self, body: object) -> Response:
        return self.network.request("POST", self.url, self.headers, msgspec.json.encode(body))
