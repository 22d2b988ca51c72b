from fastapi import APIRouter, Request

from app.auth.scopes import TRAIN, KeyName, check_scope
from app.auth.service import Scope
from app.http.dependencies import StorageDep
from app.jobs.dependencies import SubmitDep
from app.jobs.schemas import Job
from app.training.schemas import TrainRequest
from app.training.service import plan_job

router = APIRouter(tags=["jobs"], dependencies=[TRAIN])


@router.post("/jobs", status_code=202)
async def train(
    body: TrainRequest, request: Request, storage: StorageDep, submit: SubmitDep, key: KeyName
) -> Job:
    """Train and evaluate a model in the background, and publish it as the next version of its name."""
    if body.promote:
        check_scope(request, Scope.ADMIN)
    return await submit(lambda: plan_job(storage, body, key))
