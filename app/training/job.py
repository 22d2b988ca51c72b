"""The training job, as a worker runs it."""

import ensembles
from app.jobs.context import JobContext, Outcome
from app.training.growing import grow_and_evaluate
from app.training.inputs import training_data
from app.training.searching import run_search, search_plan
from app.training.trained_rows import record_of
from ensembles.drift import TrainingDistribution


def run(job: JobContext) -> Outcome:
    if plan := search_plan(job.spec):
        model = run_search(job, plan)
    else:
        learner = ensembles.LEARNERS[job.spec["algorithm"]].model_validate(job.spec["params"])
        model = grow_and_evaluate(job, learner)
    data = training_data(job)
    time_column = job.spec["plan"].get("time_column") or model.report["metrics"]["time_column"]
    distribution = TrainingDistribution.learn(model, data, time_column)
    columns = {"trained_rows": record_of(data), "distribution": distribution.model_dump()}
    return Outcome(model=model, version_columns=columns, warnings=list(data.warnings))
