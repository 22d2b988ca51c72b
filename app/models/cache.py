"""Loaded models, by every reference that has been asked for, within a memory budget."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from anyio import CapacityLimiter
from anyio.to_thread import run_sync

import ensembles
from app.errors import Conflict, NotFound
from app.models.pointers import Pointers, read_pointers
from app.models.refs import parse_ref
from app.models.service import find_version, load_distribution, load_version
from app.models.tables import ModelVersion
from app.models.traffic import Traffic
from app.process.limits import model_cache_limit
from app.storage import Storage
from ensembles.drift import TrainingDistribution, load_kernels

# A model of more nodes than this takes over 30 MB, and a noticeable time to load.
LARGE_MODEL_NODES = 1_000_000

logger = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class LoadedModel:
    model: ensembles.Model
    name: str
    version: int
    ref: str
    traffic: Traffic
    distribution: TrainingDistribution | None  # None if its drift is not watched
    extras: dict[Any, Any] = field(default_factory=dict)  # what callers precompute for this model
    last_used: int = 0


class ModelCache:
    """Used from the event loop only, so `get` needs no lock."""

    def __init__(self, storage: Storage) -> None:
        self.traffic = Traffic()
        self._storage = storage
        self._budget = model_cache_limit(storage.settings)
        # Apart from the threads of FastAPI's routes, which slow requests can hold every one of.
        self._threads = CapacityLimiter(16)
        # Large models load one at a time, since a model is counted against the budget only once it is loaded.
        self._large_loads = CapacityLimiter(1)
        self._by_ref: dict[str, LoadedModel] = {}
        self._pointers: dict[str, Pointers] = {}  # by name, as `follow` last read them
        self._uses = count(1)
        # One change at a time for each name: a model loads once, and an old answer never replaces a new.
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def loaded(self) -> set[LoadedModel]:
        return set(self._by_ref.values())

    def get(self, ref: str) -> LoadedModel | None:
        loaded = self._by_ref.get(ref)
        if loaded is not None:
            loaded.last_used = next(self._uses)
        return loaded

    async def load(self, ref: str) -> LoadedModel:
        if loaded := self.get(ref):
            return loaded
        # Another reference to a version that is loaded needs no database, which may be down.
        name = parse_ref(ref).name
        if loaded := self.get(self._pointers.get(name, {}).get(ref, "")):
            self._by_ref[ref] = loaded
            return loaded
        # Looking first keeps made-up names out of the table of locks.
        await self._find(ref)
        async with self._locks[name]:
            loaded = await self._point(ref, await self._find(ref))
        await self.follow(ref)
        return loaded

    async def follow(self, ref: str) -> None:
        """Bring this model's references up to date, loading each new version before the old one goes."""
        name = parse_ref(ref).name
        if name not in self._locks:
            return
        async with self._locks[name]:
            current = await self._read_pointers([each for each in self.loaded if each.name == name])
            pointers = self._pointers[name] = current.get(name, {})
            for each, loaded in list(self._by_ref.items()):
                if loaded.name == name and pointers.get(each) != loaded.ref:
                    await self._move(each)

    async def refresh(self) -> None:
        """Follow what other processes have changed. While nothing has, this is one query."""
        held = dict(self._by_ref)
        current = await self._read_pointers(set(held.values()))
        changed = {name for name, pointers in current.items() if pointers != self._pointers.get(name)}
        changed |= {
            loaded.name for ref, loaded in held.items() if current[loaded.name].get(ref) != loaded.ref
        }
        for name in changed:
            await self.follow(name)

    async def _find(self, ref: str) -> ModelVersion:
        return await run_sync(find_version, self._storage, ref, limiter=self._threads)

    async def _read_pointers(self, models: Collection[LoadedModel]) -> dict[str, Pointers]:
        versions = [(each.name, each.version) for each in models]
        return (
            await run_sync(read_pointers, self._storage, versions, limiter=self._threads) if versions else {}
        )

    async def _move(self, ref: str) -> None:
        try:
            await self._point(ref, await self._find(ref))
        except NotFound:
            self._by_ref.pop(ref, None)
        except Conflict:
            logger.error("model did not load", extra={"fields": {"model": ref}})

    async def _point(self, ref: str, version: ModelVersion) -> LoadedModel:
        loaded = self._by_ref.get(version.ref)
        if loaded is None:
            limiter = self._large_loads if version.summary["n_nodes"] > LARGE_MODEL_NODES else self._threads
            loaded = await run_sync(self._open, version, limiter=limiter)
            loaded.last_used = next(self._uses)
            self._make_room(loaded.model.memory_bytes)
        self._by_ref[ref] = self._by_ref[version.ref] = loaded
        return loaded

    def _open(self, version: ModelVersion) -> LoadedModel:
        model = load_version(self._storage, version)
        # A model lays out its routes at its first prediction, which must not fall to the event loop.
        blank_row = np.full((1, len(model.schema.feature_names)), np.nan)
        model.outputs(blank_row)
        if model.noise:
            model.noise_outputs(blank_row)
        load_kernels()
        distribution = (
            load_distribution(self._storage, version.ref) if self._storage.settings.drift_days else None
        )
        return LoadedModel(model, version.name, version.version, version.ref, self.traffic, distribution)

    def _make_room(self, needed: int) -> None:
        """Drop the least recently used models. One model over the whole budget is still served."""
        kept = set()
        for loaded in sorted(self.loaded, key=lambda each: -each.last_used):
            needed += loaded.model.memory_bytes
            if needed > self._budget:
                break
            kept.add(loaded)
        self._by_ref = {ref: loaded for ref, loaded in self._by_ref.items() if loaded in kept}
