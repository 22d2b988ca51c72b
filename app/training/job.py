"""The training job, as a worker runs it."""

import ensembles
from app.jobs.context import JobContext, Outcome
from app.training.growing import grow_and_evaluate
from app.training.inputs import training_data
from app.training.searching import run_search, search_plan
from app.training.trained_rows import record_of


def run(job: JobContext) -> Outcome:
    if plan := search_plan(job.spec):
        model = run_search(job, plan)
    else:
        learner = ensembles.LEARNERS[job.spec["algorithm"]].model_validate(job.spec["params"])
        model = grow_and_evaluate(job, learner)
    data = training_data(job)
    return Outcome(
        model=model, version_columns={"trained_rows": record_of(data)}, warnings=list(data.warnings)
    )
