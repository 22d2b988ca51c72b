// How far some rows are from those that a model was trained on.

import { GUIDE, PALETTE, chart, hover, labelledAxis } from "../parts/charts.js";
import { badge, button, card, fill, h, tiles } from "../parts/dom.js";
import { count, fixed, percent, plural, time } from "../parts/format.js";
import { table } from "../parts/tables.js";

// A chart of fewer bins leaves the rest empty, so that its bars do not swell into slabs.
const FEWEST_LINES = 4;

/** `model` is null if that version has been deleted. */
export function driftReport({ n_rows, threshold, columns, predictions, expected_error, periods }, model) {
  const drifted = columns.filter((column) => column.drifted);
  const figures = [
    ["Rows", count(n_rows), "compared with training"],
    [
      "Drifted columns",
      flagged(drifted.length > 0, `${count(drifted.length)} of ${count(columns.length)}`),
      `a distance over ${threshold}, beyond chance`,
    ],
    [
      "Answers",
      flagged(predictions.drifted, predictions.drifted ? "Drifted" : "Steady"),
      `a distance of ${fixed(predictions.distance)}`,
    ],
    expected_error != null && ["Expected error", percent(expected_error), "by the model's own probabilities"],
  ];
  const detail = h("div.stack");
  const show = (column) => fill(detail, distributionCard(column.name, column, columnHint(column)));
  const columnsOfTable = [
    [
      "Column",
      (column) => [button(column.name, () => show(column), "label"), " ", column.drifted && badge("drifted")],
      "name",
    ],
    ["Distance", (column) => fixed(column.distance), "number"],
    ["Blank", (column) => percent(column.blank_share), "number.optional"],
    [
      "New levels",
      (column) => (column.type === "categorical" ? percent(column.unseen_share) : "–"),
      "number.optional",
    ],
  ];
  const ranked = [...new Set([...drifted, ...columns])];
  show(ranked[0]);
  return [
    tiles(figures.filter(Boolean)),
    h(
      "div.grid",
      card(
        "Columns",
        "Drifted ones first. Distance runs from 0 (as in training) to 1. Click one for its values.",
        h("div.short", table(columnsOfTable, ranked)),
      ),
      detail,
      distributionCard(
        "The answers",
        predictions,
        model && `${answersName(model)}, here and for held-out training rows.`,
      ),
      periods?.length > 1 && periodsCard(periods, threshold),
    ),
  ];
}

const flagged = (isDrifted, text) => h(isDrifted ? "span.warning" : "span", text);

function columnHint({ bins }) {
  const isTimeline = bins.some((bin) => bin.label.endsWith(" or later"));
  return isTimeline
    ? "Time moves on, so only rows from before the training rows count as drift."
    : "Its values, here and in training.";
}

function answersName({ classes, positive_class, target }) {
  return classes?.length === 2
    ? `The probability of class ${positive_class ?? classes[1]}`
    : `The predicted ${target}`;
}

function distributionCard(name, { bins }, hint) {
  const used = bins.filter((bin) => bin.training || bin.live);
  const trace = (key, title, color) => ({
    type: "bar",
    orientation: "h",
    name: title,
    x: used.map((bin) => bin[key]),
    y: used.map((_, position) => position),
    marker: { color },
    ...hover(used.map((bin) => `${bin.label}: ${percent(bin[key])}`)),
  });
  const layout = {
    x: { tickformat: ".0%", title: "Share of rows" },
    y: {
      ...labelledAxis(
        used.map((bin) => bin.label),
        28,
      ),
      range: [Math.max(used.length, FEWEST_LINES) - 0.5, -0.5],
    },
    showlegend: true,
    height: Math.max(240, 80 + 20 * used.length),
  };
  const traces = [
    trace("training", "In training", `${GUIDE.color}99`),
    trace("live", "These rows", PALETTE[0]),
  ];
  return card(name, hint, h("div.short.plot", chart(`Values of ${name}`, traces, layout)));
}

function periodsCard(periods, threshold) {
  const trace = {
    // Plotly takes no notice of time zones, so it is given the reader's own clock.
    x: periods.map(({ start }) => new Date(start).toLocaleString("sv")),
    y: periods.map(({ distance }) => distance),
    mode: "lines+markers",
    ...hover(
      periods.map(
        (each) =>
          `${time(each.start)}: ${plural(each.n_rows, "row")}, ${plural(each.n_drifted, "drifted column")}`,
      ),
    ),
  };
  const limit = { type: "line", xref: "paper", x0: 0, x1: 1, y0: threshold, y1: threshold, line: GUIDE };
  const layout = { x: { showgrid: false }, y: { title: "Distance", rangemode: "tozero" }, shapes: [limit] };
  return card(
    "By hour",
    "The column that is furthest from training. Above the dotted line, it has drifted.",
    chart("Drift by hour", [trace], layout),
  );
}
