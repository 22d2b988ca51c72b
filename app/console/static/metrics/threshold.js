// Choosing the probability from which a model answers with its positive class.

import { GUIDE, chart } from "../parts/charts.js";
import { card, fill, h, styled } from "../parts/dom.js";
import { fixed, percent } from "../parts/format.js";

const SCORES = [
  ["precision", "Precision"],
  ["recall", "Recall"],
  ["f1", "F1"],
];
// Fixed, so that the slider's knob can stand right under its place on the chart.
const MARGIN = { l: 44, r: 12, t: 8, b: 8 };
const KNOB_RADIUS = 8;

export function thresholdCard({ thresholds, threshold, positive_class, confusion }, actions) {
  const positive = positive_class ?? confusion.labels[1];
  const inUse = threshold ?? 0.5;
  const distances = thresholds.map((score) => Math.abs(score.threshold - inUse));
  const slider = h("input", { type: "range", max: thresholds.length - 1, ariaLabel: "Threshold" });
  styled(slider, { width: "auto", margin: `0 ${MARGIN.r - KNOB_RADIUS}px 0 ${MARGIN.l - KNOB_RADIUS}px` });
  const readout = h("p", { role: "status" });
  const buttons = h("div.actions");
  const upright = (x, line) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line });

  const traces = SCORES.map(([key, name]) => ({
    x: thresholds.map((score) => score.threshold),
    y: thresholds.map((score) => score[key]),
    name,
    mode: "lines",
    line: { width: 2.2 },
    hovertemplate: "%{y:.1%}",
  }));
  const plot = chart("Scores by threshold", traces, {
    x: { range: [0, 1], showgrid: false },
    y: { range: [0, 1.03], tickformat: ".0%", automargin: false },
    margin: MARGIN,
    shapes: [upright(inUse, GUIDE)],
    hovermode: "x",
    showlegend: true,
    height: 230,
    onClick: ({ pointIndex }) => choose(pointIndex),
  });

  function choose(position) {
    const score = thresholds[position];
    slider.value = position;
    slider.ariaValueText = String(score.threshold);
    fill(
      readout,
      "At ",
      h("strong", score.threshold.toFixed(2)),
      `, precision is ${percent(score.precision)}, recall ${percent(score.recall)} and F1\u00a0${fixed(score.f1)}.`,
    );
    fill(buttons, actions?.(score.threshold));
    if (plot.layout)
      Plotly.relayout(plot, {
        shapes: [upright(inUse, GUIDE), upright(score.threshold, { color: GUIDE.color, width: 2 })],
      });
  }

  slider.oninput = () => choose(slider.valueAsNumber);
  choose(distances.indexOf(Math.min(...distances)));
  const hint = `The model answers ${positive} from a probability of ${Number(inUse.toFixed(3))}. Click or slide to try another.`;
  return card("Threshold", hint, plot, slider, readout, buttons);
}
