"""The app with a password, as it runs on loopback behind a tunnel or a proxy."""

import socket

import httpx
import pytest

from explorer.ui.login import PASSWORD_VARIABLE
from tests.app_server import Server

PASSWORD = "a long pässword"
PUBLIC = "faces.example"
ROUTES = [("GET", "/review"), ("GET", "/config"), ("POST", "/gradio_api/queue/join"), ("POST", "/gradio_api/upload")]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """The app starts although its environment names a proxy at which nothing listens."""
    server = Server(tmp_path_factory.mktemp("workspace"))
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{dead.getsockname()[1]}"
        server.start(**{PASSWORD_VARIABLE: PASSWORD}, http_proxy=proxy, no_proxy="", NO_PROXY="")
    with httpx.Client(base_url=server.address, auth=("anyone", PASSWORD), trust_env=False, timeout=60) as client:
        yield client
    server.kill()


@pytest.mark.parametrize(("host", "password"), [("0.0.0.0", None), ("127.0.0.1", "short"), ("localhost", "")])
def test_a_missing_or_short_password_is_refused(run, tmp_path, monkeypatch, host, password):
    monkeypatch.delenv(PASSWORD_VARIABLE, raising=False)
    if password is not None:
        monkeypatch.setenv(PASSWORD_VARIABLE, password)
    status, _, error = run("app", "--host", host, "--workspace", tmp_path / "workspace")
    assert status == 1 and PASSWORD_VARIABLE in error and not (tmp_path / "workspace").exists()


@pytest.mark.parametrize(("method", "path"), [("GET", "/"), *ROUTES])
def test_the_password_applies_on_loopback(client, method, path):
    for attempt in ({"auth": None}, {"auth": ("a", "wrong")}, {"auth": None, "headers": {"Authorization": "Basic ?="}}):
        assert client.request(method, path, **attempt).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Host": PUBLIC, "Origin": f"http://{PUBLIC}"},
        {"X-Forwarded-Host": f"{PUBLIC}, inner", "Origin": f"http://{PUBLIC}"},
        {"Origin": f"https://{PUBLIC}", "Sec-Fetch-Site": "same-origin"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_its_own_page_and_a_link_work_under_any_name(client, headers):
    assert [client.get(path, headers=headers).status_code for path in ("/", "/review")] == [200, 200]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": PUBLIC, "Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"},
    ],
)
def test_another_sites_page_is_refused_even_with_the_password(client, headers):
    for method, path in (*ROUTES, ("OPTIONS", "/gradio_api/queue/join")):
        response = client.request(method, path, headers=headers | {"Access-Control-Request-Method": "POST"})
        assert response.status_code == 403 and not any(name.startswith("access-control") for name in response.headers)


def test_it_keeps_no_history_and_offers_no_folder(client):
    config = client.get("/config").json()
    (kind,) = (each["props"] for each in config["components"] if each["props"].get("elem_id") == "study-kind")
    assert [value for _, value in kind["choices"]] == ["Synthetic adults", "Upload"]
    assert config["run_history"] is False and client.get("/gradio_api/runs").status_code == 404
