"""The training job, as a worker runs it."""

import ensembles
from app.jobs.context import JobContext, Outcome
from app.training.growing import grow_and_evaluate


def run(job: JobContext) -> Outcome:
    learner = ensembles.LEARNERS[job.spec["algorithm"]].model_validate(job.spec["params"])
    return Outcome(model=grow_and_evaluate(job, learner))
