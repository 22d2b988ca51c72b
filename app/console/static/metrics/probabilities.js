// How well a classifier's probabilities rank the rows, and whether they mean what they say.

import { PALETTE, asText, chart, diagonal, hover } from "../parts/charts.js";
import { card } from "../parts/dom.js";
import { fixed, percent, plural, shortenAll } from "../parts/format.js";

const MOST_CURVES = 6;
const SHARE_AXIS = { range: [-0.02, 1.03], tickformat: ".0%" };

export function rocCard(curves) {
  const shown = curves.toSorted((one, other) => one.auc - other.auc).slice(0, MOST_CURVES);
  const names = shortenAll(
    shown.map((curve) => curve.label),
    24,
  );
  const traces = shown.map((curve, at) => ({
    x: curve.false_positive_rate,
    y: curve.true_positive_rate,
    mode: "lines",
    line: { width: 2.2 },
    name: `${asText(names[at])} (${fixed(curve.auc)})`,
    hovertemplate: "finds %{y:.1%} at %{x:.1%} false alarms",
  }));
  const layout = {
    x: { ...SHARE_AXIS, title: "False positive rate" },
    y: { ...SHARE_AXIS, title: "True positive rate" },
    showlegend: true,
    legend: { x: 1, xanchor: "right", y: 0.02 },
  };
  const hint =
    shown.length < curves.length
      ? `The ${shown.length} hardest classes, with their AUC.`
      : "A class against the rest, with its AUC.";
  return card("ROC curve", hint, chart("ROC curve", [...traces, diagonal(0, 1)], layout));
}

export function reliabilityCard({ reliability, positive_class }) {
  const most = Math.max(...reliability.map((bin) => bin.n_rows));
  const trace = {
    x: reliability.map((bin) => bin.probability),
    y: reliability.map((bin) => bin.observed),
    mode: "lines+markers",
    marker: {
      size: reliability.map((bin) => 5 + 8 * Math.sqrt(bin.n_rows / most)),
      opacity: 1,
      line: { width: 0 },
    },
    ...hover(
      reliability.map(
        (bin) =>
          `${plural(bin.n_rows, "row")} given ${percent(bin.probability)}: ${percent(bin.observed)} came true`,
      ),
    ),
  };
  const axes = {
    x: {
      ...SHARE_AXIS,
      title: `Probability given to ${positive_class == null ? "the likeliest class" : `class ${positive_class}`}`,
    },
    y: { ...SHARE_AXIS, title: "How often it came true" },
  };
  return card(
    "Reliability",
    "On the dotted line, a probability means just what it says.",
    chart("Reliability", [diagonal(0, 1), { ...trace, line: { color: PALETTE[0] } }], axes),
  );
}

export function liftCard({ lift, positive_class, average_precision }) {
  const trace = {
    x: [0, ...lift.map((point) => point.share)],
    y: [0, ...lift.map((point) => point.recall)],
    mode: "lines+markers",
    ...hover([
      "",
      ...lift.map(
        (point) =>
          `The top ${percent(point.share)} hold ${percent(point.recall)}: a lift of ${point.lift.toFixed(1)}`,
      ),
    ]),
  };
  const axes = {
    x: { ...SHARE_AXIS, title: "Share of rows, likeliest first" },
    y: { ...SHARE_AXIS, title: `Share of class ${positive_class} found` },
  };
  return card(
    "Lift",
    `What you find by acting on the likeliest rows. Average precision is ${fixed(average_precision)}.`,
    chart("Lift", [trace, diagonal(0, 1)], axes),
  );
}
