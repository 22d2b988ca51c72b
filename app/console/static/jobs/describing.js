// A job in words, for its row in the list and for its page.

import { getAll, path } from "../parts/api.js";
import { h, link } from "../parts/dom.js";
import { duration, words } from "../parts/format.js";
import { algorithmName } from "../parts/terms.js";

export const isActive = (job) => job.status === "queued" || job.status === "running";

export const modelLink = (ref) => ref && link(path`#/models/${ref}`, ref);

export function title({ kind, spec, input_model }) {
  if (kind === "train") return `${algorithmName(spec.algorithm)} for ${spec.target}`;
  if (kind === "score") return `Predictions by ${input_model}`;
  if (kind === "evaluate") return `Evaluation of ${input_model}`;
  return spec.models ? `Comparison of ${spec.models.join(" and ")}` : words(kind);
}

export function elapsed({ started_at, finished_at }) {
  const end = finished_at ? new Date(finished_at) : Date.now();
  return started_at && duration(Math.max(0, end - new Date(started_at)) / 1000);
}

/** The jobs, each with its `dataset` if that is still stored. */
export async function withDatasets(jobs) {
  const datasets = new Map((await getAll("datasets")).map((dataset) => [dataset.id, dataset]));
  return jobs.map((job) => ({ ...job, dataset: datasets.get(job.dataset_id) }));
}

export const datasetLink = ({ dataset }) =>
  dataset ? link(path`#/datasets/${dataset.id}`, dataset.name) : h("span.muted", "deleted");
