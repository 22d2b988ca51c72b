import pytest
from pydantic import ValidationError

from app.settings import Settings


def read(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"TREESERVE_{name}", value)
    return Settings()


def test_the_variables_that_kubernetes_sets_for_a_service_are_ignored(monkeypatch):
    link = "tcp://10.0.0.11:80"
    settings = read(monkeypatch, PORT=link, PORT_80_TCP=link, SERVICE_HOST="10.0.0.11", SERVICE_PORT="80")
    assert (settings.host, settings.port) == ("127.0.0.1", 8000)
    assert Settings(port=9000).port == 9000


@pytest.mark.parametrize(("typed", "prefix"), [("ml", "/ml"), ("/a/v1.2/", "/a/v1.2"), ("/", "")])
def test_a_root_path_is_read_as_people_type_it(monkeypatch, typed, prefix):
    assert read(monkeypatch, ROOT_PATH=typed).root_path == prefix


@pytest.mark.parametrize(
    "typed",
    ["HTTPS://App.example:443/, http://localhost:5173", '["https://app.example", "http://localhost:5173"]'],
)
def test_origins_are_read_as_browsers_send_them_and_reach_child_processes(monkeypatch, typed):
    settings = read(monkeypatch, CORS_ORIGINS=typed)
    assert settings.cors_origins == ("https://app.example", "http://localhost:5173")
    assert read(monkeypatch, CORS_ORIGINS=settings.environment()["TREESERVE_CORS_ORIGINS"]) == settings


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("ROOT_PATH", "https://example.com/ml"),
        ("ROOT_PATH", "/a/../b"),
        ("CORS_ORIGINS", "app.example"),
        ("CORS_ORIGINS", "https://app.example/page"),
        ("CORS_ORIGINS", "https://*.example"),
        ("CORS_ORIGINS", "null"),
    ],
)
def test_a_value_that_could_never_work_is_refused_with_an_example(monkeypatch, name, typed):
    with pytest.raises(ValidationError, match="such as"):
        read(monkeypatch, **{name: typed})
