// How good a model is, and which columns it relies on.

import { getIfThere, path } from "./api.js";
import { GUIDE, PALETTE, asText, barChart, chart, labelledAxis, loadLibrary } from "./charts.js";
import { dependenceCard } from "./dependence.js";
import { badge, card, h, notices, table } from "./dom.js";
import { bytes, count, fixed, number, percent, words } from "./format.js";

const TOP_COLUMNS = 12;
const MOST_CURVES = PALETTE.length;
const MOST_NUMBERED_CLASSES = 10;

export async function overviewTab(model) {
  loadLibrary();
  const [metrics, importances, job] = await Promise.all([
    getIfThere(path`models/${model.ref}/metrics`),
    getIfThere(path`models/${model.ref}/importances`),
    model.job_id && getIfThere(path`jobs/${model.job_id}`),
  ]);
  if (!metrics) return h("p.empty", "This version has no metrics, or this key may not read them.");
  const searched = job && (job.spec.search || job.spec.algorithm === "auto");
  const leaderboard = searched && (await getIfThere(path`models/${model.ref}/leaderboard`));
  return [
    notices([...metrics.warnings, ...(job?.warnings ?? [])]),
    h(
      "dl.scores",
      scores(metrics).map(([name, value, note]) =>
        h("div", h("dt", name), h("dd", value), h("dd.muted", note)),
      ),
    ),
    h("p.muted", metrics.description),
    h(
      "div.grid",
      importances && importanceCard(importances.permutation, metrics.task),
      metrics.curve.length > 1 && curveCard(metrics),
      metrics.confusion && confusionCard(metrics.confusion),
      metrics.roc?.length > 0 && rocCard(metrics.roc),
      metrics.scatter && scatterCard(metrics.scatter, model.target),
      dependenceCard(model, importances?.permutation[0]?.feature),
      metrics.per_class && classCard(metrics.per_class),
    ),
    leaderboard && leaderboardCard(leaderboard),
    h(
      "details",
      h("summary", "Parameters"),
      h("pre", JSON.stringify({ ...model.params, seed: model.seed }, null, 2)),
    ),
  ];
}

function scores(metrics) {
  const rows = ["Rows", count(metrics.n_rows), `${percent(metrics.coverage)} scored`];
  if (metrics.task === "regression") {
    return [
      ["R²", fixed(metrics.r2), "1 is perfect"],
      ["RMSE", number(metrics.rmse), `${number(Math.sqrt(metrics.baseline_error))} with no model`],
      ["MAE", number(metrics.mae), "the mean miss"],
      rows,
    ];
  }
  return [
    ["Accuracy", percent(metrics.accuracy), `${percent(1 - metrics.baseline_error)} with no model`],
    ["Balanced accuracy", percent(metrics.balanced_accuracy), "each class counts alike"],
    ["AUC", fixed(metrics.auc), `log loss ${fixed(metrics.log_loss)}`],
    rows,
  ];
}

function importanceCard(ranked, task) {
  const top = ranked.slice(0, TOP_COLUMNS);
  const title = task === "regression" ? "Rise in squared error" : "Rise in error rate";
  const bars = barChart(
    "Importances",
    top.map((each) => each.feature),
    top.map((each) => each.mean),
    { title, least: 300 },
  );
  return card("Importances", "How much worse a member does when the column is shuffled.", bars);
}

/** The error by number of members, as a trace, and the axes that suit it. */
export function errorCurve({ curve, task }) {
  const isRate = task === "classification";
  return {
    trace: {
      x: curve.map((point) => point.n_members),
      y: curve.map((point) => (isRate ? point.error : Math.sqrt(point.error))),
      mode: curve.length > 1 ? "lines" : "markers",
      line: { width: 2.5 },
      hovertemplate: `%{x} members: %{y:${isRate ? ".2%" : ".4~g"}}<extra></extra>`,
    },
    axes: {
      x: { title: "Members", showgrid: false },
      y: { title: isRate ? "Error rate" : "RMSE", tickformat: isRate ? ".1~%" : "", rangemode: "tozero" },
    },
  };
}

function curveCard(metrics) {
  const { trace, axes } = errorCurve(metrics);
  const title = metrics.method === "out_of_bag" ? "Out-of-bag error" : "Held-out error";
  const filled = { ...trace, fill: "tozeroy", fillcolor: `${PALETTE[0]}1a` };
  return card(title, "Once the curve is flat, more members will not help.", chart(title, [filled], axes));
}

function confusionCard({ labels, counts }) {
  // Shading by the share of each actual class keeps rare classes visible.
  const shares = counts.map((row) => {
    const total = row.reduce((sum, rows) => sum + rows, 0) || 1;
    return row.map((rows) => rows / total);
  });
  const cells = {
    type: "heatmap",
    z: shares,
    zmin: 0,
    zmax: 1,
    customdata: counts.map((row, actual) =>
      row.map(
        (rows, predicted) =>
          `${asText(labels[actual])} predicted as ${asText(labels[predicted])}: ${number(rows)}`,
      ),
    ),
    text: counts.map((row) => row.map(number)),
    texttemplate: labels.length <= MOST_NUMBERED_CLASSES ? "%{text}" : "",
    textfont: { size: labels.length > 5 ? 10 : 14 },
    colorscale: [
      [0, "#f1f7f4"],
      [0.1, "#c4e3d7"],
      [1, "#14795c"],
    ],
    showscale: false,
    xgap: labels.length > 30 ? 0 : 2,
    ygap: labels.length > 30 ? 0 : 2,
    hovertemplate: "%{customdata}<extra></extra>",
  };
  const axis = { ...labelledAxis(labels, 14), showticklabels: labels.length <= 30 };
  const layout = {
    x: { ...axis, title: "Predicted" },
    y: { ...axis, title: "Actual", autorange: "reversed" },
    height: labels.length > 12 ? 440 : 300,
  };
  return card(
    "Confusion matrix",
    "Held-out rows, by actual and predicted class.",
    chart("Confusion matrix", [cells], layout),
  );
}

const diagonal = (low, high) => ({
  x: [low, high],
  y: [low, high],
  mode: "lines",
  line: GUIDE,
  hoverinfo: "skip",
  showlegend: false,
});

function rocCard(curves) {
  const shown = curves.toSorted((one, other) => one.auc - other.auc).slice(0, MOST_CURVES);
  const traces = shown.map((curve) => ({
    x: curve.false_positive_rate,
    y: curve.true_positive_rate,
    mode: "lines",
    line: { width: 2.2 },
    name: `${asText(curve.label, 16)} (${fixed(curve.auc)})`,
    hovertemplate: "finds %{y:.1%} at %{x:.1%} false alarms",
  }));
  const layout = {
    x: { title: "False positive rate", range: [-0.02, 1] },
    y: { title: "True positive rate", range: [0, 1.03] },
    showlegend: true,
    legend: { x: 1, xanchor: "right", y: 0.02 },
  };
  const hint =
    shown.length < curves.length
      ? `The ${shown.length} hardest classes, with their AUC.`
      : "A class against the rest, with its AUC.";
  return card("ROC curve", hint, chart("ROC curve", [...traces, diagonal(0, 1)], layout));
}

function scatterCard({ actual, predicted }, target) {
  const points = {
    x: actual,
    y: predicted,
    mode: "markers",
    marker: { size: 6, opacity: 0.55 },
    hovertemplate: "actual %{x:.4~g}, predicted %{y:.4~g}<extra></extra>",
  };
  const traces = [points, diagonal(Math.min(...actual), Math.max(...actual))];
  const layout = { x: { title: `Actual ${target}` }, y: { title: "Predicted" } };
  return card(
    "Predicted against actual",
    "A sample of held-out rows.",
    chart("Predicted against actual", traces, layout),
  );
}

function classCard(classes) {
  const columns = [
    ["Class", (each) => String(each.label)],
    ["Rows", (each) => number(each.support), "number"],
    ["Precision", (each) => percent(each.precision), "number"],
    ["Recall", (each) => percent(each.recall), "number"],
    ["F1", (each) => fixed(each.f1), "number.optional"],
  ];
  return card(
    "By class",
    "Precision: how often that answer is right. Recall: how many are found.",
    h("div.short", table(columns, classes)),
  );
}

function leaderboardCard({ metric, folds, trials }) {
  // A parameter is worth listing if another trial of the same algorithm set it otherwise.
  const varied = ({ algorithm, params }) =>
    Object.entries(params).filter(([name, value]) =>
      trials.some(
        (other) =>
          other.algorithm === algorithm && JSON.stringify(other.params[name]) !== JSON.stringify(value),
      ),
    );
  const columns = [
    ["Rank", (trial) => trial.rank, "number"],
    [
      "Algorithm",
      (trial) => [words(trial.algorithm), " ", trial.chosen && badge("chosen", "alias")],
      "whole",
    ],
    [
      "Parameters that vary",
      (trial) =>
        varied(trial)
          .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
          .join(", "),
      "muted.optional",
    ],
    [words(metric), (trial) => `${number(trial.score)} ± ${number(trial.std)}`, "number"],
    ["Training", (trial) => `${trial.train_seconds.toFixed(2)} s`, "number.optional"],
    ["Size", (trial) => bytes(trial.size_bytes), "number.optional"],
  ];
  return card("Leaderboard", `Every trial, on the same ${folds} folds.`, table(columns, trials));
}
