// One job: its progress while it runs, and then its result.

import { trainingMention } from "../datasets/advice.js";
import { driftReport } from "../metrics/drift.js";
import { report } from "../metrics/report.js";
import { get, getIfThere, path, send } from "../parts/api.js";
import { badge, button, confirmed, facts, failure, fill, h, heading, slot } from "../parts/dom.js";
import { time } from "../parts/format.js";
import { notices, withMentions } from "../parts/notices.js";
import { trainingLabels } from "../parts/openapi.js";
import { polling } from "../parts/polling.js";
import { comparisonCards } from "./comparison.js";
import { datasetLink, elapsed, isActive, modelLink, title, withDatasets } from "./describing.js";
import { scoresCard } from "./scores.js";
import { settings } from "./settings.js";

const RESULTS = {
  evaluate: async (job) => report({ ...job.result, warnings: [] }, { target: job.spec.target }),
  score: async (job) => [
    await scoresCard(job),
    job.result.drift && [
      h("h2", "Drift in these rows"),
      driftReport(job.result.drift, await getIfThere(path`models/${job.input_model}`)),
    ],
  ],
  compare: comparisonCards,
};

/** `follow` comes from the form that started the job: a small one may have ended before this page sees it. */
export async function jobPage(id, { follow }) {
  const [first] = await withDatasets([await get(path`jobs/${id}`)]);
  const label = await trainingLabels();
  const summary = h("div.stack");
  const warnings = h("div.slot");
  const [result, loadResult] = slot();
  const cancel = button("Cancel", () => send("POST", path`jobs/${id}/cancel`), "danger");
  const remove = button("Delete", () => deleteJob(first), "danger");
  const status = h("div.status", { role: "status" });
  const bar = h("progress", { ariaLabel: "Progress" });
  const took = h("span");
  const model = h("span");

  function show(job) {
    fill(status, badge(job.status), isActive(job) && h("strong", `${Math.floor(100 * job.progress)}%`));
    bar.value = job.progress;
    cancel.hidden = bar.hidden = !isActive(job);
    remove.hidden = isActive(job);
    fill(took, elapsed(job) ?? "–");
    fill(model, modelLink(job.model ?? job.input_model) ?? job.spec.model ?? "–");
    const mention = trainingMention(label, job.kind === "train" && first.dataset?.id, job.model);
    fill(
      warnings,
      job.error && failure({ message: withMentions(job.error, mention) }),
      notices([...job.warnings, ...(job.result?.warnings ?? [])], mention),
    );
    if (job.status === "succeeded" && RESULTS[job.kind])
      loadResult(() => RESULTS[job.kind]({ ...first, ...job }));
  }

  async function update() {
    const job = await get(path`jobs/${id}?wait=0.4`);
    if (!summary.isConnected) return true;
    show(job);
    if (job.status === "succeeded" && job.model) location.replace(path`#/models/${job.model}`);
    return !isActive(job);
  }

  show(first);
  const about = [
    ["Dataset", datasetLink(first)],
    ["Model", !first.spec.models && model],
    ["Elapsed", took],
  ];
  fill(summary, status, bar, facts([...about, ...settings(first.spec, label)]));
  return [
    heading(title(first), `Job ${id} · ${time(first.created_at)}`, cancel, remove),
    (isActive(first) || (follow && first.model)) && polling(0, update),
    h("section.card", summary),
    warnings,
    result,
  ];
}

async function deleteJob({ id, kind }) {
  const loss = kind === "train" ? "A model that it trained stays." : "Its result is deleted with it.";
  if (!(await confirmed({ title: "Delete this job?", verb: "Delete the job" }, h("p", loss)))) return;
  await send("DELETE", path`jobs/${id}`);
  location.replace("#/jobs");
}
