"""Proxies, certificates and time limits work alike for every provider, and for an endpoint."""

import base64
import ssl
from contextlib import closing

import pytest
import trustme

from gradeline.common.errors import GradelineError
from repo import case, generate_and_grade
from server import DRIP, FORMS, KEY, Http, Say, Server, normal

ELSEWHERE = "http://model.invalid"  # only a proxy on loopback is ever asked for it


@pytest.fixture(params=["anthropic", "openai", "ollama", "endpoint"])
def aim(request, repo, monkeypatch, quick_retries):
    """Gives a function that points the target at a URL."""
    monkeypatch.setenv("GPU_KEY", KEY)
    repo.cases(case("a"))

    def at(url):
        if request.param == "endpoint":
            options = {"request": {"stream": False, "messages": [{"content": "{{ input }}"}]}}
            options |= {"answer": "$.message.content", "headers": {"Authorization": "Bearer {{ env.GPU_KEY }}"}}
            repo.params(generate={"model": f"{url}/api/chat", "options": options})
        else:
            base_url = f"{url}/v1" if request.param == "openai" else url
            provider = {"api": request.param, "base_url": base_url, "key_env": "GPU_KEY"}
            repo.params(providers={"gpu": provider}, generate={"model": "gpu:m"})

    return at


def status():
    return generate_and_grade()[1][0].status


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_private_authority_is_named_as_the_cause_and_then_trusted(aim, monkeypatch, tmp_path, variable):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with closing(Server(tls)) as server:
        aim(server.url)
        with pytest.raises(GradelineError, match=r"^The certificate of .* is not trusted .* set SSL_CERT_FILE[^\n]*$"):
            status()
        monkeypatch.setenv(variable, str(tmp_path / "missing.pem"))
        with pytest.raises(GradelineError, match=f"Cannot read the certificates of .*{variable}"):
            status()
        monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
        assert status() == "pass"


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "ALL_PROXY"])
@pytest.mark.parametrize("proxy", ["http://127.0.0.1:9", "socks5://127.0.0.1:9"])
def test_a_server_on_this_machine_is_never_asked_through_a_proxy(aim, server, monkeypatch, variable, proxy):
    monkeypatch.setenv(variable, proxy)
    aim(server.url)
    assert status() == "pass"


def test_another_server_is_asked_through_the_proxy(aim, server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url.replace("//", "//me:word@"))
    aim(ELSEWHERE)
    assert status() == "pass"
    assert server.paths[0].startswith(ELSEWHERE)
    assert server.asked[0].headers["proxy-authorization"] == f"Basic {base64.b64encode(b'me:word').decode()}"


@pytest.mark.parametrize("proxy", ["http://me:word@127.0.0.1:9", "socks5h://me:word@127.0.0.1:9"])
def test_a_proxy_that_cannot_be_used_is_named_in_one_line(aim, monkeypatch, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy)
    aim(ELSEWHERE)
    with pytest.raises(GradelineError, match=f"^[^\n]*the proxy {proxy.replace('me:word@', '')}[^\n]*$"):
        status()


def test_netrc_never_replaces_the_key(aim, server, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password word\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    aim(server.url)
    assert status() == "pass"
    assert server.asked[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_redirect_is_not_followed(aim, server):
    with closing(Server()) as other:
        server.respond = lambda _: Http(307, "", {"location": other.url + server.paths[0]})
        aim(server.url)
        with pytest.raises(GradelineError, match="HTTP 307"):
            status()
        assert not other.paths


def test_the_time_limit_is_for_the_whole_reply(aim, repo, server, monkeypatch):
    monkeypatch.setenv("GRADELINE_TIMEOUT", "0.4")
    server.respond = lambda asked: DRIP if asked.user == "question b" else normal(asked)
    aim(server.url)
    repo.cases(case("a"), case("b"))
    assert "no answer within 0.4 s" in generate_and_grade()[1][1].error


def test_large_and_packed_bodies_arrive_whole(aim, repo, server):
    server.respond = lambda asked: Http(200, FORMS[asked.api](Say(asked.user)), {"content-encoding": "gzip"})
    aim(server.url)
    text = "".join(map(str, range(100_000)))
    repo.cases(case("a", text))
    assert generate_and_grade()[0][0].text == text
