from fastapi import APIRouter, Request

from app.auth.scopes import TRAIN, KeyName, check_scope
from app.auth.service import Scope
from app.http.dependencies import Identifier, PagingDep, StorageDep
from app.http.paging import Page
from app.jobs.dependencies import SubmitDep
from app.jobs.schemas import Job
from app.training.schemas import TrainRequest
from app.training.service import plan_job
from app.training.trained import list_trained_on

router = APIRouter(dependencies=[TRAIN])


@router.post("/jobs", tags=["jobs"], status_code=202)
async def train(
    body: TrainRequest, request: Request, storage: StorageDep, submit: SubmitDep, key: KeyName
) -> Job:
    """Train and evaluate a model in the background, and publish it as the next version of its name."""
    if body.promote:
        check_scope(request, Scope.ADMIN)
    return await submit(lambda: plan_job(storage, body, key))


@router.get("/datasets/{dataset_id}/models", tags=["datasets"])
def list_models_of_dataset(dataset_id: Identifier, storage: StorageDep, paging: PagingDep) -> Page[str]:
    """The exact references of the stored versions that were trained on a dataset."""
    return list_trained_on(storage, dataset_id, paging)
