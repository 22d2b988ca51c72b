from typing import Annotated

from fastapi import APIRouter, Query

from app.auth.scopes import TRAIN
from app.drift import service
from app.drift.schemas import LiveDrift
from app.http.dependencies import StorageDep
from app.models.dependencies import ModelsDep, RefPath

Hours = Annotated[int, Query(ge=0, le=24 * 3660, description="Whole hours to look back, before this one.")]

router = APIRouter(tags=["models"], dependencies=[TRAIN])


@router.get("/models/{ref}/drift")
def get_drift(
    ref: RefPath, storage: StorageDep, models: ModelsDep, hours: Hours = service.DEFAULT_HOURS
) -> LiveDrift:
    """How the rows that this version has lately been asked about differ from those that it was trained on."""
    service.save_counts(storage, models.traffic)
    return service.live_drift(storage, ref, hours)
