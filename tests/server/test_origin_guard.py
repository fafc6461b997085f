"""Pages of other sites get nothing. Programs, proxies and the server's own page are served."""

import json
import socket
import subprocess

import pytest
from playwright.sync_api import sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.clients.outside import program
from tests.programs import running_server

POSTS = ["/v1/reconstruct", "/v1/glimpse", "/v1/classify", "/v1/acquire"]
GETS = ["/", "/healthz", "/metrics", "/v1/bandwidth", "/v2", "/playground/main.js"]
NAMES = "MAP stranger* 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"
SERVED, REFUSED = (200, 200, 101), (403, 403, 403)


@pytest.fixture(scope="module")
def named():
    hosts = "Foveate.example,*.lab.example"
    with running_server("--origins", "https://Friend.example/", "--allowed-hosts", hosts) as server:
        yield server


@pytest.fixture
def statuses(png):
    """The answers to a GET, a POST and a stream that reach the server under this name."""

    def statuses(server, host, origin=None, **headers):
        headers |= {"Origin": origin} if origin else {}
        got = server.http.get("/v1/bandwidth", headers={"Host": host, **headers})
        posted = server.http.post("/v1/glimpse", content=png, headers={"Host": host, **headers})
        with socket.create_connection(("127.0.0.1", server.port)) as ours:
            try:
                with connect(f"ws://{host}/v1/stream", sock=ours, additional_headers=headers) as ws:
                    opened = ws.response
            except InvalidStatus as refused:
                opened = refused.response
        return got.status_code, posted.status_code, opened.status_code

    return statuses


@pytest.mark.parametrize(
    "origin", ["https://stranger.example", "http://localhost:1", "http://localhost", "null"]
)
def test_another_sites_page_is_refused(statuses, server, named, origin):
    assert statuses(server, "localhost:8000", origin) == REFUSED
    assert statuses(named, "localhost:8000", origin) == REFUSED


@pytest.mark.parametrize(
    "host",
    [
        *("stranger.example", "stranger.example.:8000", "stranger", "stranger.local"),
        *("localhost.stranger.example", "127.0.0.1.stranger.example", "notfoveate.example"),
    ],
)
def test_a_rebound_name_is_refused(statuses, named, host):
    assert statuses(named, host, f"http://{host}") == REFUSED


def test_every_route_is_guarded_and_the_refusal_names_the_setting(server):
    for path in [*POSTS, "/v2/models/foveate/infer"]:
        reply = server.http.post(path, headers={"Origin": "https://stranger.example"})
        assert (reply.status_code, "`origins`" in reply.json()["detail"]) == (403, True)
    for path in GETS:
        reply = server.http.get(path, headers={"Host": "stranger.example"})
        assert (reply.status_code, "`allowed_hosts`" in reply.json()["detail"]) == (403, True)


@pytest.mark.parametrize(
    "host", ["localhost:9", "app.localhost", "192.168.1.5:8000", "[::1]:8000", socket.gethostname()]
)
def test_the_servers_own_page_is_served(statuses, server, host):
    assert statuses(server, host, f"http://{host}") == SERVED


@pytest.mark.parametrize(
    "host", ["foveate:8000", "host.docker.internal", "foveate.ml.svc", "a.ml.svc.cluster.local."]
)
def test_programs_in_a_cluster_are_served(statuses, server, host):
    assert statuses(server, host) == SERVED


def test_node_is_not_taken_for_a_browser(server):
    code = """
        const { promise, resolve } = Promise.withResolvers();
        const echo = require("http").createServer((request, reply) => {
            reply.end();
            resolve(request.headers);
        }).listen(0, "127.0.0.1", () => fetch(`http://127.0.0.1:${echo.address().port}`));
        promise.then((headers) => { console.log(JSON.stringify(headers)); process.exit(); });
    """
    headers = json.loads(subprocess.check_output([program("node"), "-e", code]))
    assert server.http.get("/v1/bandwidth", headers=headers | {"host": "foveate"}).is_success


def test_under_any_name_a_request_that_no_browser_sends_is_served(statuses, server):
    assert statuses(server, "foveate.example") == (403, 200, 101)


def test_what_the_operator_named_is_served(statuses, named):
    for host in ("foveate.example", "a.lab.example:8443", "friend.example"):
        assert statuses(named, host) == statuses(named, host, f"https://{host}") == SERVED
    assert statuses(named, "localhost", "https://friend.example") == SERVED
    asked = named.http.get("/healthz", headers={"Origin": "https://friend.example"})
    assert asked.headers["access-control-allow-origin"] == "https://friend.example"


def test_a_named_site_may_send_and_read_binary_tensors(named):
    site, header = {"Origin": "https://friend.example"}, "inference-header-content-length"
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": header}
    preflight = named.http.options("/v2/models/foveate/infer", headers=site | asked)
    assert (preflight.status_code, preflight.headers["access-control-allow-headers"]) == (
        200,
        header,
    )
    reply = named.http.post("/v2/models/foveate/infer", headers=site)
    assert header in reply.headers["access-control-expose-headers"].lower()


def test_with_a_key_any_name_will_do_but_not_any_site(statuses):
    key = {"Authorization": "Bearer sesame"}
    with running_server(FOVEATE_API_KEY="sesame") as server:
        assert statuses(server, "a.example", "https://a.example", **key) == SERVED
        assert statuses(server, "a.example", "https://a.example")[:2] == (401, 401)
        assert statuses(server, "a.example", "https://b.example", **key) == REFUSED


ATTEMPTS = """async ([url, png]) => {
    const body = new Uint8Array(png);
    await fetch(`${url}/v1/glimpse`, { method: "POST", mode: "no-cors", body }).catch(() => {});
    const happens = (target, event) => new Promise((resolve) => {
        target.addEventListener(event, () => resolve(true));
        target.onerror = () => resolve(false);
    });
    const image = Object.assign(new Image(), { src: `${url}/playground/icon.svg` });
    return Promise.all([
        fetch(`${url}/v1/bandwidth`).then((reply) => reply.ok, () => false),
        happens(image, "load"),
        happens(new WebSocket(`${url.replace("http", "ws")}/v1/stream`), "open"),
    ]);
}"""


DISGUISES = """() => Promise.all(["", "*", "en"].map(async (language) => {
    const headers = { "Accept-Language": language, "User-Agent": "node", "Sec-Fetch-Mode": "cors" };
    return (await fetch("/v1/bandwidth", { headers, cache: "no-store" })).status;
}))"""


def test_in_chromium_only_the_servers_own_page_gets_work_or_data(server, named, png):
    path = program("chromium", "chromium-browser", "google-chrome")
    flags = [f"--host-resolver-rules={NAMES}", "--no-proxy-server"]
    rebound = f"http://stranger.example:{server.port}"

    def frames():
        return server.http.get("/v1/bandwidth").json()["total"]["frames"]

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=path, args=flags).new_page()

        def gains(site, target):
            before = frames()
            page.goto(f"{site}/healthz")
            return [*page.evaluate(ATTEMPTS, [target, list(png)]), frames() > before]

        assert gains(server.url, server.url) == [True] * 4
        assert gains(rebound, rebound) == [False] * 4
        assert gains(f"http://localhost:{named.port}", server.url) == [False] * 4
        dotless = f"http://stranger:{server.port}"
        assert gains(dotless, dotless) == [False] * 4
        assert page.evaluate(DISGUISES) == [403] * 3
        with page.expect_navigation() as followed:
            page.evaluate("(url) => { location = url; }", f"{server.url}/healthz")
        assert followed.value.status == 200

        page.goto(f"{server.url}/docs")  # no other name resolves
        page.get_by_text("/v1/reconstruct", exact=True).wait_for()
