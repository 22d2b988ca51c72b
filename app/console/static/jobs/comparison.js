// The result of a comparison: which version is better on the same rows, and where they differ.

import { promote } from "../models/promoting.js";
import { getIfThere, path } from "../parts/api.js";
import { badge, button, card, h } from "../parts/dom.js";
import { alike, count, number, percent, plural, signed } from "../parts/format.js";
import { table } from "../parts/tables.js";
import { metricFormat, metricName } from "../parts/terms.js";
import { modelLink } from "./describing.js";

const MEASURES = ["accuracy", "log_loss", "auc", "rmse", "mae"];

/** The table's columns for a difference and its interval. Those in the target's units share their decimals. */
function differenceColumns(items) {
  const inUnits = alike(items.flatMap(({ low, high, difference }) => [low, high, difference]));
  function change({ metric }, amount) {
    const show = metricFormat(metric);
    return amount == null ? "–" : signed(amount, show === number ? inUnits : show);
  }
  const interval = (each) =>
    each.low == null ? "–" : `${change(each, each.low)} to ${change(each, each.high)}`;
  return [
    ["Difference", (each) => change(each, each.difference), "number"],
    ["95% interval", interval, "number.muted.optional"],
  ];
}

export async function comparisonCards({ result }) {
  const [first, ...others] = result.models.map(({ model }) => model);
  const isPair = others.length === 1;
  const subject = isPair ? others[0] : "Each version";
  const versions = await Promise.all(result.models.map(({ model }) => getIfThere(path`models/${model}`)));
  const metric = result.segments[0]?.metric;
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
        `${subject} minus ${first}. A difference is clear if its interval excludes 0.`,
        differencesTable(result.differences, isPair),
      ),
    result.segments.length > 0 &&
      card(
        "Where they differ most",
        metric
          ? `${subject} minus ${first}, by ${metricName(metric).replace("Error", "error rate")}. Below 0 is better.`
          : `${subject} against ${first}.`,
        segmentsTable(result.segments, isPair),
      ),
  ];
}

function versionsTable(models, versions) {
  const measured = MEASURES.filter((key) => models[0].metrics?.[key] != null);
  function standing(entry) {
    const version = versions[models.indexOf(entry)];
    if (!version) return h("span.muted", "deleted");
    return version.aliases.includes("default")
      ? badge("default", "alias")
      : button("Promote", () => promote(version), "small");
  }
  const columns = [
    ["Version", ({ model }) => modelLink(model), "name"],
    ...measured.map((key, at) => [
      metricName(key),
      ({ metrics }) => metricFormat(key)(metrics[key]),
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

function differencesTable(differences, isPair) {
  const columns = [
    !isPair && ["Version", (each) => each.model, "name"],
    ["Measure", (each) => metricName(each.metric)],
    ...differenceColumns(differences),
    ["Verdict", (each) => badge(each.verdict)],
  ];
  return table(columns.filter(Boolean), differences);
}

function segmentsTable(segments, isPair) {
  const { metric } = segments[0];
  const columns = [
    !isPair && ["Version", (each) => each.model, "name"],
    ["Rows where", (each) => [h("strong", each.column), `: ${each.segment}`], "name"],
    ["Rows", (each) => count(each.n_rows), "number"],
    ...(metric ? differenceColumns(segments) : []),
    ["Answers changed", (each) => percent(each.changed_share), metric ? "number.optional" : "number"],
  ];
  return table(columns.filter(Boolean), segments);
}
