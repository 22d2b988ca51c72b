"""The web application: its routes, and what runs beside them."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import metadata
from typing import Any

from anyio import CapacityLimiter
from anyio.to_thread import run_sync
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

import ensembles
from app.analysis.router import router as analysis
from app.auth.admission import PUBLIC_PATH, admit
from app.auth.service import Keyring
from app.comparisons.router import router as comparisons
from app.console.router import router as console
from app.console.walkthrough import add_walkthrough
from app.datasets.router import router as datasets
from app.drift.router import router as drift
from app.drift.service import EXPIRE_SECONDS, SAVE_SECONDS, expire_counts, save_counts
from app.errors import ServiceError
from app.exports.router import router as exports
from app.http.budgeting import Budgeting
from app.http.gate import Gate
from app.http.origins import allow_origins
from app.http.problems import ErrorForm, document_problems, explain_request_error, problem_response
from app.http.proxies import add_prefix, strip_prefix
from app.jobs.queue import JobQueue
from app.jobs.router import router as jobs
from app.jobs.watch import JobWatch
from app.models.cache import ModelCache
from app.models.router import router as models
from app.operations.metrics import Metrics
from app.operations.router import router as operations
from app.predictions.fast_path import PredictFastPath
from app.predictions.router import router as predictions
from app.process.budget import MemoryBudget
from app.process.helpers import Helpers
from app.process.limits import request_memory_limit
from app.protocols.errors import protocol_error
from app.protocols.mlflow import router as mlflow
from app.protocols.open_inference import router as open_inference
from app.scoring.router import router as scoring
from app.settings import Settings
from app.storage import Storage
from app.storage.blobs import SWEEP_SECONDS
from app.training.router import router as training
from app.training.service import require_inputs
from app.worker.supervisor import Supervisor
from ensembles import InputError, ModelFileError

ROUTERS = [
    datasets,
    training,
    jobs,
    models,
    predictions,
    scoring,
    analysis,
    comparisons,
    drift,
    exports,
    open_inference,
    mlflow,
    operations,
    console,
]
ERROR_FORMS: list[ErrorForm] = [protocol_error]

# How often a server looks for keys and aliases that another process has changed.
FOLLOW_SECONDS = 0.5

logger = logging.getLogger(__name__)


def create_app(storage: Storage, workers: Supervisor, helpers: Helpers) -> tuple[FastAPI, ASGIApp]:
    """The routes, and the application that serves them from behind the gate."""
    package = metadata("treeserve")
    api = FastAPIOffline(
        title="treeserve",
        summary=package["Summary"],
        version=package["Version"],
        lifespan=_lifespan,
        servers=[{"url": storage.settings.root_path}] if storage.settings.root_path else None,
        docs_url=None,  # the console serves that page
        redoc_url=None,
        static_url="/docs/static",
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for router in ROUTERS:
        api.include_router(router)
    _handle_errors(api)
    _complete_openapi(api)

    state = api.state
    state.storage, state.workers, state.helpers = storage, workers, helpers
    state.models = ModelCache(storage)
    state.queue = JobQueue(storage, wake_workers=workers.wake, require_inputs=require_inputs)
    state.job_watch = JobWatch(storage)
    state.keyring = Keyring(storage.database, storage.settings)
    state.metrics = Metrics(storage, state.models)
    state.warm = state.stopping = False
    state.is_ready = lambda: state.warm and workers.are_warm() and not state.stopping
    return api, _behind_the_gate(api, storage.settings)


def _behind_the_gate(api: FastAPI, settings: Settings) -> ASGIApp:
    """Wrap the routes in the layers that a request passes, from the innermost to the outermost."""
    state = api.state
    app = add_prefix(api, settings.root_path)
    app = PredictFastPath(app, state.models, settings)
    app = Budgeting(app, MemoryBudget(request_memory_limit(settings)))
    app = Gate(
        app,
        settings=settings,
        admit=partial(admit, state.keyring, settings.cors_origins),
        observe=state.metrics.observe_request,
        render_error=_render_error,
    )
    paths = [route.path for router in ROUTERS for route in router.routes if isinstance(route, APIRoute)]
    app = strip_prefix(app, settings.root_path, ["/docs", *paths])
    return allow_origins(app, settings.cors_origins)


def begin_stopping(api: FastAPI) -> None:
    """Answer those who wait for a job, and let the work in hand finish."""
    state = api.state
    state.stopping = True
    state.job_watch.close()
    state.workers.drain()
    # A second before the requests are cut off, so that an upload is either stored and answered, or neither.
    state.storage.blobs.stop_storing_in(state.storage.settings.drain_seconds - 1)


@asynccontextmanager
async def _lifespan(api: FastAPI) -> AsyncIterator[None]:
    state = api.state
    state.workers.on_run = partial(asyncio.get_running_loop().call_soon_threadsafe, state.job_watch.wake)
    save_traffic = partial(run_in_threadpool, save_counts, state.storage, state.models.traffic)
    follow_keys = partial(run_sync, state.keyring.refresh, limiter=CapacityLimiter(1))
    # Each on its own, so that a revoked key never waits for a large model to load, or for a route's thread.
    chores = [
        _warm_up(api),
        state.job_watch.keep_polling(),
        _repeat(FOLLOW_SECONDS, follow_keys, "cannot follow keys"),
        _repeat(FOLLOW_SECONDS, state.models.refresh, "cannot follow aliases; serving those already known"),
        _repeat(SWEEP_SECONDS, partial(run_in_threadpool, state.storage.blobs.sweep), "cannot sweep files"),
        _repeat(SAVE_SECONDS, save_traffic, "cannot save drift counts; keeping them in memory"),
        _repeat(
            EXPIRE_SECONDS,
            partial(run_in_threadpool, expire_counts, state.storage),
            "cannot expire drift counts",
        ),
    ]
    background = list(map(asyncio.create_task, chores))
    yield
    state.workers.on_run = lambda: None
    for task in background:
        task.cancel()
    with suppress(SQLAlchemyError):
        await save_traffic()


async def _warm_up(api: FastAPI) -> None:
    try:
        await run_in_threadpool(ensembles.warm_up, training=False)
    except Exception:
        logger.exception("the engine did not load")
        return
    await api.state.helpers.warm_up()
    gc.freeze()  # Numba's state is large, and stays
    api.state.warm = True
    while not api.state.is_ready():
        await asyncio.sleep(0.05)
    logger.info("ready")


async def _repeat(seconds: float, chore: Callable[[], Awaitable[None]], complaint: str) -> None:
    failing = False
    while True:
        await asyncio.sleep(seconds)
        try:
            await chore()
            failing = False
        except Exception:
            if not failing:
                logger.exception(complaint)
            failing = True


def _render_error(path: str, error: Exception) -> Response:
    explained = explain_request_error(error)
    if explained is None or explained.status == 500:
        logger.error("request failed", exc_info=error)
    explained = explained or ServiceError("Something went wrong in the server. Its log has the request's id.")
    return next(filter(None, (form(path, explained) for form in ERROR_FORMS)), None) or problem_response(
        explained
    )


def _handle_errors(api: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        if isinstance(error, ClientDisconnect):
            return Response(status_code=400)  # which nobody receives
        return _render_error(request.scope["path"], error)

    expected = (ServiceError, InputError, ModelFileError, RequestValidationError, HTTPException)
    for kind in (*expected, SQLAlchemyError, OSError, MemoryError, ClientDisconnect, Exception):
        api.add_exception_handler(kind, handle)


def _complete_openapi(api: FastAPI) -> None:
    """Document what the gate and the error handler do, which FastAPI cannot see."""
    generate = api.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        document_problems(document)
        add_walkthrough(document)
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations_of_path in document["paths"].items():
            for operation in operations_of_path.values():
                operation["security"] = [] if PUBLIC_PATH.fullmatch(path) else [{"key": []}]
                _describe_events_in_version_3_1(operation)
        return document

    api.openapi = openapi  # type: ignore[method-assign]


def _describe_events_in_version_3_1(operation: dict[str, Any]) -> None:
    """FastAPI describes a stream's events with `itemSchema`, from 3.2, in a document that it labels 3.1."""
    for response in operation["responses"].values():
        for content in response.get("content", {}).values():
            if "itemSchema" in content:
                content["schema"] = content.pop("itemSchema")
