from fastapi import APIRouter

from app.auth.scopes import TRAIN
from app.comparisons.schemas import ComparisonRequest
from app.comparisons.service import plan_job
from app.http.dependencies import StorageDep
from app.jobs.dependencies import SubmitDep
from app.jobs.schemas import Job

router = APIRouter(tags=["analysis"], dependencies=[TRAIN])


@router.post("/comparisons", status_code=202)
async def compare(body: ComparisonRequest, storage: StorageDep, submit: SubmitDep) -> Job:
    """Score several versions on the same rows of a dataset, leaving out those that any of them trained on."""
    return await submit(lambda: plan_job(storage, body))
