import re

import pytest
import sqlalchemy as sa

from app.auth.service import Scope, create_key, revoke_key
from app.auth.tables import ApiKey
from tests.app.calls import problem
from tests.servers import Server, train, wait_until

HEALTH_CHECKS = {"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"}
# Stated here apart from the code, so that a new route needs `train` unless someone decides otherwise.
PREDICT = re.compile(
    r"(GET|POST) /(v2.*|predict|metrics|models(/\{\w+\}(/(predict|explain|invocations|ping|health))?)?)"
    r"|GET /models/.*/versions"
)
ADMIN = re.compile(r"(PUT|DELETE) /models/.*|POST /models/\{\w+\}/versions")


@pytest.fixture(scope="module")
def keys(deployment, storage):
    secrets = {scope: create_key(storage.database, name=scope.value, scope=scope)[1] for scope in Scope}
    with deployment.client(secrets[Scope.ADMIN]) as last:
        wait_until(lambda: last.get("/models").status_code == 200)
    return secrets


def test_every_route_refuses_a_missing_wrong_or_under_scoped_key(deployment, keys):
    with deployment.client("") as anonymous:
        paths = anonymous.get("/openapi.json").json()["paths"]
        routes = [(method.upper(), path) for path in paths for method in paths[path]]
        assert len(routes) > 30
        for method, path in routes:
            route = f"{method} {path}"

            def status(key, method=method, path=path):
                headers = {"Authorization": f"Bearer {key}"} if key else {}
                return anonymous.request(method, re.sub(r"\{\w+\}", "1", path), headers=headers).status_code

            if path in HEALTH_CHECKS:
                assert status(None) == 200, route
                continue
            assert (status(None), status("wrong")) == (401, 401), route
            needed = "admin" if ADMIN.fullmatch(route) else "predict" if PREDICT.fullmatch(route) else "train"
            for scope, key in keys.items():
                assert (status(key) in (401, 403)) != scope.includes(Scope(needed)), f"{route} with {scope}"


def test_promoting_from_a_job_needs_admin(deployment, keys, birds):
    with deployment.client(keys[Scope.TRAIN]) as trainer:
        problem(trainer.post("/jobs", json={"dataset_id": birds, "target": "sex", "promote": True}), 403)


def test_keys_are_stored_hashed_and_stop_working_when_revoked(deployment, storage):
    key, secret = create_key(storage.database, name="brief", scope=Scope.PREDICT)
    with storage.database.read() as session:
        assert secret[3:] not in repr(session.execute(sa.select(ApiKey.__table__)).all())
    with deployment.client(secret) as holder:
        wait_until(lambda: holder.get("/models").status_code == 200)
        revoke_key(storage.database, key.id)
        wait_until(lambda: holder.get("/models").status_code == 401)
        assert holder.get("/models").headers["www-authenticate"] == "Bearer"


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("path", "limit"), [("/jobs", 2 * 2**20), ("/models/limited/predict", 1_000_000)])
def test_a_body_past_the_limit_is_refused(api, birds, path, limit, chunked):
    train(api, birds, "sex", model="limited", params={"n_estimators": 1})
    body = b'{"rows": [{"island": "%s"}]}' % (b"x" * limit)
    reply = api.post(
        path, content=iter([body]) if chunked else body, headers={"content-type": "application/json"}
    )
    assert f"{limit:,} bytes" in problem(reply, 413)["detail"]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("[::1]:8000", 200),
        ("127.0.0.1", 200),
        ("site.example", 403),
        ("localhost.example", 403),
    ],
)
def test_without_a_key_only_loopback_names_are_answered(client, host, status):
    assert client.get("/models", headers={"Host": host}).status_code == status


def test_without_a_key_other_sites_cannot_write(server, client):
    for origin in ("https://site.example", "null", "http://127.0.0.1:1"):
        problem(client.post("/datasets", content=b"a,b\n1,2\n", headers={"Origin": origin}), 403)
    assert client.post("/datasets", content=b"a,b\n1,2\n", headers={"Origin": server.url}).status_code == 201


def test_without_a_key_the_server_will_not_listen_beyond_loopback(tmp_path):
    server = Server(tmp_path, host="0.0.0.0", workers=0).launch()
    try:
        assert server.process.wait(120) != 0
    finally:
        server.kill()
    assert "needs an API key" in server.log()


def test_a_predict_key_sees_nothing_of_a_versions_job(deployment, api, keys, birds):
    ref = train(api, birds, "sex", model="guarded", params={"n_estimators": 1})["model"]
    assert all(api.get(f"/models/{ref}").json()[field] for field in ("settings", "warnings"))
    with deployment.client(keys[Scope.PREDICT]) as caller:
        version = caller.get(f"/models/{ref}").json()
    assert (version["settings"], version["warnings"]) == (None, None)
