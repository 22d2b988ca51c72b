// How good a model is: the figures and charts of one set of metrics, from training or from an evaluation.

import { PALETTE, chart, diagonal, hover, loadLibrary } from "../parts/charts.js";
import { badge, card, h, tiles } from "../parts/dom.js";
import { count, fixed, number, percent, plural, words } from "../parts/format.js";
import { notices } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { modelError, namedError } from "../parts/terms.js";
import { classCards } from "./classes.js";
import { liftCard, reliabilityCard, rocCard } from "./probabilities.js";
import { thresholdCard } from "./threshold.js";

const METHODS = {
  forward: "Forward in time",
  holdout: "Validation dataset",
  cross_validation: "Cross-validation",
  dataset: "Another dataset",
};
export const methodName = (method) => METHODS[method] ?? words(method);

/**
 * `noun` names what the error curve counts, if it is to be shown. `firstCards` go before the charts, `mention` is for the
 * warnings, and `thresholdActions(threshold)` gives the buttons that use a chosen threshold.
 */
export function report(metrics, { target, noun, warnings = [], mention, firstCards, thresholdActions }) {
  loadLibrary();
  return [
    tiles(headlines(metrics)),
    notices([...metrics.warnings, ...warnings], mention),
    metrics.method !== "dataset" && heldOutCard(metrics),
    h(
      "div.grid",
      firstCards,
      metrics.confusion && classCards(metrics),
      metrics.thresholds && thresholdCard(metrics, thresholdActions),
      metrics.roc?.length > 0 && rocCard(metrics.roc),
      metrics.reliability?.length > 0 && reliabilityCard(metrics),
      metrics.lift?.length > 0 && liftCard(metrics),
      metrics.scatter && scatterCard(metrics.scatter, target),
      noun && metrics.curve.length > 1 && curveCard(metrics, noun),
    ),
  ];
}

function headlines(metrics) {
  const note = metrics.n_trained_on
    ? `${count(metrics.n_trained_on)} training rows left out`
    : metrics.coverage === 1
      ? "all of them"
      : `${percent(metrics.coverage)} of all`;
  const rows = ["Rows scored", count(metrics.n_rows), note];
  if (metrics.task === "regression") {
    return [
      ["R²", fixed(metrics.r2), "1 is perfect"],
      ["RMSE", number(metrics.rmse), `${number(Math.sqrt(metrics.baseline_error))} with no model`],
      ["MAE", number(metrics.mae), "the mean absolute error"],
      rows,
    ];
  }
  const baseline = metrics.baseline_log_loss;
  return [
    ["Accuracy", percent(metrics.accuracy), `${percent(1 - metrics.baseline_error)} with no model`],
    ["AUC", fixed(metrics.auc), `balanced accuracy ${percent(metrics.balanced_accuracy)}`],
    [
      "Log loss",
      fixed(metrics.log_loss),
      baseline == null ? "lower is better" : `${fixed(baseline)} with no model`,
    ],
    rows,
  ];
}

function heldOutCard({ estimates, method, description, error, task, fold_errors }) {
  const all = estimates?.length ? estimates : [{ method, description, error }];
  const show = (value) => modelError({ task, error: value });
  const parts =
    fold_errors && `${method === "forward" ? "By period" : "By fold"}: ${fold_errors.map(show).join(", ")}`;
  const columns = [
    [
      "Method",
      (each) => [
        h("strong", methodName(each.method)),
        " ",
        all.length > 1 && each === all[0] && badge("reported", "alias"),
      ],
    ],
    [
      "What was done",
      (each) => [withoutLead(each), each === all[0] && parts && h("small.muted", parts)],
      "prose",
    ],
    ["Error", (each) => namedError({ task, error: each.error }), "number"],
  ];
  return card("How rows were held out", null, h("div.estimates", table(columns, all)));
}

/** A description may open with its method's name, which has a column of its own. */
function withoutLead({ method, description }) {
  const lead = `${methodName(method)}: `;
  return description.startsWith(lead)
    ? description[lead.length].toUpperCase() + description.slice(lead.length + 1)
    : description;
}

function curveCard({ curve, task, method }, noun) {
  const isRate = task === "classification";
  const trace = {
    x: curve.map((point) => point.n_members),
    y: curve.map((point) => (isRate ? point.error : Math.sqrt(point.error))),
    mode: "lines",
    line: { width: 2.5 },
    fill: "tozeroy",
    fillcolor: `${PALETTE[0]}1a`,
    ...hover(
      curve.map(({ n_members, error }) => `${plural(n_members, noun)}: ${modelError({ task, error })}`),
    ),
  };
  const axes = {
    x: { title: words(`${noun}s`), showgrid: false },
    y: { title: isRate ? "Error rate" : "RMSE", tickformat: isRate ? ".1~%" : "", rangemode: "tozero" },
  };
  const title = `Error by number of ${noun}s`;
  const hint = [
    `Once the curve is flat, more ${noun}s will not help.`,
    method === "forward" && ` The forward estimate used ${count(curve.at(-1).n_members)}.`,
  ];
  return card(title, hint, chart(title, [trace], axes));
}

function scatterCard({ actual, predicted }, target) {
  const points = {
    x: actual,
    y: predicted,
    mode: "markers",
    marker: { size: 6, opacity: 0.7 },
    ...hover(actual.map((value, at) => `actual ${number(value)}, predicted ${number(predicted[at])}`)),
  };
  const traces = [points, diagonal(Math.min(...actual), Math.max(...actual))];
  const axes = { x: { title: `Actual ${target}` }, y: { title: "Predicted" } };
  return card(
    "Predicted against actual",
    "A sample of held-out rows.",
    chart("Predicted against actual", traces, axes),
  );
}
