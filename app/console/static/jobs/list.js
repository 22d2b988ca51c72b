// The list of jobs, which keeps itself up to date.

import { path } from "../parts/api.js";
import { badge, h, heading, link, meter } from "../parts/dom.js";
import { plural, shorten, time } from "../parts/format.js";
import { polling } from "../parts/polling.js";
import { collection } from "../parts/tables.js";
import { namedError } from "../parts/terms.js";
import { datasetLink, elapsed, modelLink, title, withDatasets } from "./describing.js";

const POLL_MS = 1500;
const COLUMNS = [
  ["Job", (job) => link(path`#/jobs/${job.id}`, title(job)), "name"],
  ["Dataset", datasetLink, "optional.name"],
  ["Status", (job) => badge(job.status)],
  ["Outcome", outcome, "optional.name"],
  ["Took", (job) => job.finished_at && elapsed(job), "number.optional"],
  ["Created", (job) => time(job.created_at), "optional.whole"],
];

export async function jobsPage() {
  const empty = ["No job has run yet. ", link("#/datasets", "Upload a table"), " to train on."];
  const [list, update] = await collection("jobs", COLUMNS, empty, withDatasets);
  return [
    heading("Jobs", "Training, predicting, evaluating and comparing, newest first."),
    polling(POLL_MS, update),
    h("section.card", list),
  ];
}

function outcome({ status, progress, error, model, kind, result }) {
  if (status === "running") return meter(progress);
  if (error) return shorten(error, 120);
  if (!result || model) return modelLink(model);
  if (kind === "evaluate") return namedError(result);
  if (result.best) return `${result.best} does best`;
  return result.n_rows != null && plural(result.n_rows, "row");
}
