// The list of jobs, and one job's progress.

import { download, get, path, send } from "./api.js";
import { badge, button, card, collection, failure, fill, h, heading, link, meter, notices } from "./dom.js";
import { time, words } from "./format.js";

const isActive = (job) => job.status === "queued" || job.status === "running";
const title = ({ kind, spec }) =>
  spec.algorithm ? `${words(spec.algorithm)} for ${spec.target}` : words(kind);
const modelLink = (job) => job.model && link(path`#/models/${job.model}`, job.model);

export async function jobsPage() {
  const columns = [
    ["Job", (job) => link(path`#/jobs/${job.id}`, title(job))],
    ["Status", (job) => badge(job.status)],
    ["Outcome", (job) => (job.status === "running" ? meter(job.progress) : (job.error ?? modelLink(job)))],
    ["Created", (job) => time(job.created_at), "optional"],
  ];
  const empty = ["No job has run yet. ", link("#/datasets", "Upload a table"), " to train on."];
  return [
    heading("Jobs", "Training, evaluation and scoring, newest first."),
    h("section.card", await collection("jobs", columns, empty)),
  ];
}

// `follows` comes from the training form: a small job may have ended before this page first sees it.
export async function jobPage(id, follows) {
  const address = location.hash;
  let job = await get(path`jobs/${id}`);
  const status = h("div.status", { role: "status" });
  const bar = h("progress", { ariaLabel: "Progress" });
  const outcome = h("div.stack");
  const cancel = button("Cancel", () => send("POST", path`jobs/${id}/cancel`), "danger");

  function show() {
    fill(status, badge(job.status), h("strong", `${Math.floor(100 * job.progress)}%`));
    bar.value = job.progress;
    cancel.hidden = !isActive(job);
    fill(
      outcome,
      job.error && failure({ message: job.error }),
      job.model && h("p", "Model: ", modelLink(job)),
      job.kind === "score" &&
        job.status === "succeeded" &&
        h(
          "div",
          button("Download the scores", () => download(path`jobs/${id}/scores?format=csv`, "scores.csv")),
        ),
      job.dataset_id && h("p", link(path`#/datasets/${job.dataset_id}`, "Back to the dataset")),
    );
  }

  async function follow() {
    while (isActive(job)) {
      job = await get(path`jobs/${id}?wait=0.3`);
      if (location.hash !== address) return;
      show();
    }
    if (job.status === "succeeded" && job.model) location.replace(path`#/models/${job.model}`);
  }

  show();
  if (isActive(job) || follows) follow().catch((error) => fill(outcome, failure(error)));
  return [
    heading(title(job), `Job ${job.id} · ${time(job.created_at)}`, cancel),
    notices(job.warnings),
    card("Progress", null, status, bar, outcome),
  ];
}
