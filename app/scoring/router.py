"""The batch scoring routes."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from app.auth.scopes import TRAIN
from app.http.dependencies import Identifier, StorageDep
from app.http.downloads import download
from app.jobs.dependencies import SubmitDep
from app.jobs.schemas import Job
from app.models.dependencies import LoadedModelDep
from app.scoring import service
from app.scoring.schemas import ScoreRequest

PARQUET = "application/vnd.apache.parquet"

router = APIRouter(tags=["scoring"], dependencies=[TRAIN])


@router.post("/models/{ref}/scores", status_code=202)
async def score_dataset(
    request: ScoreRequest, loaded: LoadedModelDep, storage: StorageDep, submit: SubmitDep
) -> Job:
    """Start a job that predicts every row of a stored dataset."""
    return await submit(lambda: service.plan_job(storage, loaded, request))


@router.get(
    "/jobs/{job_id}/scores",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {}, PARQUET: {}}}},
)
def download_scores(
    job_id: Identifier, storage: StorageDep, format: Literal["csv", "parquet"] = "csv"
) -> StreamingResponse:
    """A scoring job's result, in the order of the dataset's rows."""
    blob_id = service.result_blob(storage, job_id)
    if format == "parquet":
        return download(storage, blob_id, f"scores-{job_id}.parquet", PARQUET)
    return StreamingResponse(
        service.as_csv(storage.blobs.open(blob_id)),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="scores-{job_id}.csv"'},
    )
