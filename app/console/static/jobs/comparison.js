// The result of a comparison: which version is better on the same rows, and where they differ.

import { promote } from "../models/promoting.js";
import { getIfThere, path } from "../parts/api.js";
import { badge, button, card, h } from "../parts/dom.js";
import { count, fixed, number, percent, plural, signed, words } from "../parts/format.js";
import { table } from "../parts/tables.js";
import { modelLink } from "./describing.js";

const METRICS = {
  accuracy: ["Accuracy", percent],
  error: ["Error", percent],
  log_loss: ["Log loss", fixed],
  auc: ["AUC", fixed],
  rmse: ["RMSE", number],
  mae: ["MAE", number],
};
const metricName = (metric) => METRICS[metric]?.[0] ?? words(metric);
const change = (metric, amount) => (amount == null ? "–" : signed(amount, METRICS[metric]?.[1]));
const interval = ({ metric, low, high }) =>
  low == null ? "–" : `${change(metric, low)} to ${change(metric, high)}`;

export async function comparisonCards({ result }) {
  const first = result.models[0].model;
  const versions = await Promise.all(result.models.map(({ model }) => getIfThere(path`models/${model}`)));
  const verdict = result.best
    ? `${result.best} does best`
    : result.differences.length
      ? "No version is clearly best"
      : "The rows have no true answers, so only the changes are known";
  return [
    card(verdict, `On the same ${plural(result.n_rows, "row")}.`, versionsTable(result.models, versions)),
    result.differences.length > 0 &&
      card(
        "Differences",
        `Each version minus ${first}. A difference is clear if its interval excludes 0.`,
        differencesTable(result.differences),
      ),
    result.segments.length > 0 &&
      card("Where they differ most", `Each version against ${first}.`, segmentsTable(result.segments)),
  ];
}

function versionsTable(models, versions) {
  const measured = Object.entries(METRICS).filter(
    ([key]) => key !== "error" && models[0].metrics?.[key] != null,
  );
  function standing(entry) {
    const version = versions[models.indexOf(entry)];
    if (!version) return h("span.muted", "deleted");
    return version.aliases.includes("default")
      ? badge("default", "alias")
      : button("Promote", () => promote(version), "small");
  }
  const columns = [
    ["Version", ({ model }) => modelLink(model), "name"],
    ...measured.map(([key, [title, show]], at) => [
      title,
      ({ metrics }) => show(metrics[key]),
      at ? "number.optional" : "number",
    ]),
    ["Answers changed", (entry) => (entry === models[0] ? "–" : percent(entry.changed_share)), "number"],
    models[1].mean_change != null && [
      "Mean change",
      (entry) => (entry === models[0] ? "–" : number(entry.mean_change)),
      "number.optional",
    ],
    ["", standing, "number"],
  ];
  return table(columns.filter(Boolean), models);
}

function differencesTable(differences) {
  const columns = [
    ["Version", (each) => each.model, "name"],
    ["Measure", (each) => metricName(each.metric)],
    ["Difference", (each) => change(each.metric, each.difference), "number"],
    ["Interval", interval, "number.muted.optional"],
    ["Verdict", (each) => badge(each.verdict)],
  ];
  return table(columns, differences);
}

function segmentsTable(segments) {
  const { metric } = segments[0];
  const columns = [
    ["Version", (each) => each.model, "optional"],
    ["Rows where", (each) => [h("strong", each.column), `: ${each.segment}`], "name"],
    ["Rows", (each) => count(each.n_rows), "number"],
    metric && [metricName(metric), (each) => change(metric, each.difference), "number"],
    metric && ["Interval", interval, "number.muted.optional"],
    ["Answers changed", (each) => percent(each.changed_share), "number.optional"],
  ];
  return table(columns.filter(Boolean), segments);
}
