"""The training job, as a worker runs it."""

import ensembles
from app.jobs.context import JobContext, Outcome
from app.training.growing import grow_and_evaluate
from app.training.searching import run_search, search_plan


def run(job: JobContext) -> Outcome:
    if plan := search_plan(job.spec):
        return Outcome(model=run_search(job, plan))
    learner = ensembles.LEARNERS[job.spec["algorithm"]].model_validate(job.spec["params"])
    return grow_and_evaluate(job, learner)
