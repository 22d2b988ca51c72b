"""The service behind nginx, and called by the pages of another origin."""

import asyncio
import ssl
import subprocess
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from app.auth.admission import admit
from app.errors import Forbidden
from app.http.proxies import strip_prefix
from tests.app.calls import problem
from tests.browser import CHROMIUM, chromium
from tests.proxies import nginx, program
from tests.servers import Server, free_port

KEY = "a-key-for-the-proxy-tests"
PREFIX = "/team/ml"


def location_of_the_manual(server):
    manual = (Path(__file__).parents[3] / "docs" / "deployment.md").read_text()
    location = manual.partition("```nginx")[2].partition("```")[0]
    return location.replace("/ml/", f"{PREFIX}/").replace("http://127.0.0.1:8000", server.url)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A server behind two proxies with TLS, of which one strips the prefix; and two other sites."""
    folder = tmp_path_factory.mktemp("proxied")
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    stripping, passing, listed, unlisted = (free_port() for _ in range(4))
    settings = {"root_path": PREFIX, "cors_origins": f"https://app.example, http://127.0.0.1:{listed}/"}
    with Server(folder, workers=0, api_key=KEY, **settings) as server:
        tls = f"ssl; ssl_certificate {certificate}; ssl_certificate_key {key};"
        page = 'default_type text/html; return 200 "<title>An application</title>";'
        blocks = [
            f"{stripping} {tls} {location_of_the_manual(server)}",
            f"{passing} {tls} location {PREFIX} {{ proxy_pass {server.url}; }}",
            f"{listed}; {page}",
            f"{unlisted}; {page}",
        ]
        with nginx(folder, unlisted, " ".join(f"server {{ listen 127.0.0.1:{each} }}" for each in blocks)):
            yield SimpleNamespace(
                server=server,
                trust=ssl.create_default_context(cafile=certificate),
                stripping=f"https://127.0.0.1:{stripping}{PREFIX}",
                passing=f"https://127.0.0.1:{passing}{PREFIX}",
                listed=f"http://127.0.0.1:{listed}",
                unlisted=f"http://127.0.0.1:{unlisted}",
            )


@pytest.fixture
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with chromium() as launched:
        yield launched


def test_without_a_key_a_default_nginx_is_refused(server, tmp_path):
    port = free_port()
    with nginx(
        tmp_path, port, f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {server.url}; }} }}"
    ):
        for method in ("GET", "POST"):
            reply = httpx.request(method, f"http://127.0.0.1:{port}/datasets", trust_env=False)
            assert "treeserve keys create" in problem(reply, 403)["detail"]


@pytest.mark.parametrize("header", ["Forwarded", "X-Forwarded-For", "X-Forwarded-Prefix", "X-Real-IP", "Via"])
def test_without_a_key_a_forwarding_header_is_refused(client, header):
    assert "treeserve keys create" in problem(client.get("/models", headers={header: "x"}), 403)["detail"]


@pytest.mark.parametrize("proxy", ["stripping", "passing"])
def test_locations_and_redirects_keep_the_prefix_and_the_scheme(site, proxy):
    base = getattr(site, proxy)
    with httpx.Client(base_url=base, verify=site.trust, trust_env=False, follow_redirects=True) as outside:
        problem(outside.get("/datasets"), 401)
        assert outside.get("/health/ready").status_code == 200
        assert outside.get(base).url == f"{base}/"
        outside.headers["Authorization"] = f"Bearer {KEY}"
        dataset = outside.post("/datasets", content=b"x,y\n" + b"1,a\n2,b\n" * 10)
        job = outside.post("/jobs", json={"dataset_id": dataset.json()["id"], "target": "y"})
        for made, collection in (dataset, "datasets"), (job, "jobs"):
            assert made.url.join(made.headers["location"]) == f"{base}/{collection}/{made.json()['id']}"
        redirected = outside.get("/jobs/?limit=1")
        assert (redirected.url, redirected.status_code) == (f"{base}/jobs?limit=1", 200)
        assert "absent" in problem(outside.post("/models/absent/predict", json={"rows": []}), 404)["detail"]
        assert "absent" in outside.get("/v2/models/absent").json()["error"]


@pytest.mark.parametrize("proxy", ["stripping", pytest.param("passing", marks=pytest.mark.long)])
def test_the_console_and_the_reference_work_under_the_prefix(site, browser, proxy):
    base, replies = getattr(site, proxy), []
    with site.server.client() as direct:
        direct.post("/datasets", params={"name": "seen-through-a-proxy"}, content=b"a,b\n1,2\n")
    with browser.new_context(ignore_https_errors=True) as context:
        context.add_init_script(f"sessionStorage.setItem('treeserve-key', '{KEY}')")
        page = context.new_page()
        page.on("response", lambda reply: replies.append((reply.url, reply.status)))
        page.goto(f"{base}/#/datasets")
        expect(page.get_by_text("seen-through-a-proxy").first).to_be_visible()
        page.goto(f"{base}/docs#/operations/live")
        page.get_by_role("button", name="Try it out").click()
        with page.expect_response(f"{base}/health/live"):
            page.get_by_role("button", name="Execute").click()
    fetched = [(url, status) for url, status in replies if url.startswith("http")]
    assert [each for each in fetched if not each[0].startswith(f"{base}/") or each[1] >= 400] == []


@pytest.mark.parametrize(
    ("prefix", "sent", "routed"),
    [("/ml", "/ml/models", "/models"), ("/ml", "/mlflow", "/mlflow"), ("/models", "/models/a", "/models/a")],
)
def test_only_a_whole_prefix_that_is_no_route_is_stripped(prefix, sent, routed):
    scope = {"type": "http", "path": sent, "raw_path": sent.encode()}

    async def routes(*_):
        pass

    asyncio.run(strip_prefix(routes, prefix, ["/models/{ref}"])(scope, None, None))
    assert scope["path"] == routed


def test_only_a_listed_origin_can_call_from_a_browser(site, browser):
    upload = """async ([url, key]) => {
        const headers = { Authorization: `Bearer ${key}`, "Content-Type": "text/csv" };
        try {
            const reply = await fetch(`${url}/datasets`, { method: "POST", headers, body: "a,b\\n1,2\\n" });
            return [reply.status, reply.headers.has("X-Request-ID")];
        } catch (error) {
            return error.name;
        }
    }"""
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto(site.listed)
        assert page.evaluate(upload, [site.stripping, KEY]) == [201, True]
        assert page.evaluate(upload, [site.stripping, "wrong"]) == [401, True]
        page.goto(site.unlisted)
        assert page.evaluate(upload, [site.stripping, KEY]) == "TypeError"


def test_no_origin_is_allowed_by_default(client):
    assert (
        "access-control-allow-origin"
        not in client.get("/models", headers={"Origin": "https://a.example"}).headers
    )


@pytest.mark.parametrize(
    ("listed", "method", "is_admitted"),
    [("https://app.example", "POST", True), ("https://b.example", "POST", False), ("*", "GET", False)],
)
def test_without_a_key_an_origin_must_be_listed_by_name(listed, method, is_admitted):
    headers = {b"host": b"localhost", b"origin": b"https://app.example"}
    request = {"method": method, "http_version": "1.1", "headers_by_name": headers}
    with nullcontext() if is_admitted else pytest.raises(Forbidden, match="CORS_ORIGINS"):
        admit(SimpleNamespace(required=False), [listed], request)
    assert ("key_scope" in request) == is_admitted
