// Partial dependence on one column at a time.

import { get, path, query } from "../parts/api.js";
import { asText, chart, hover, labelledAxis } from "../parts/charts.js";
import { card, h, select, slot } from "../parts/dom.js";
import { cellNumber, count, instant, isTimeOfDay, number, percent, shortenAll } from "../parts/format.js";
import { withoutTrainingRows } from "./rows.js";

const MOST_LEVELS = 200;
// The least that the axis spans, so that a slight effect looks slight.
const LEAST_PROBABILITY_SPAN = 0.25;
const LEAST_SPAN_IN_DEVIATIONS = 0.75;

/** The card, and a function that turns it to a column. */
export function dependenceCard(model, metrics, first) {
  const { columns } = model.schema;
  const column = select(
    columns.map(({ name }) => [name, name]),
    first,
  );
  column.ariaLabel = "Column for partial dependence";
  const label =
    model.classes?.length > 2 &&
    select([
      ["", model.classes.length > 10 ? "10 likeliest classes" : "Every class"],
      ...model.classes.map((each) => [each, each]),
    ]);
  if (label) label.ariaLabel = "Class for partial dependence";
  const [box, load] = slot();
  box.classList.add("tall");
  const leastSpan = model.classes
    ? LEAST_PROBABILITY_SPAN
    : LEAST_SPAN_IN_DEVIATIONS * Math.sqrt(metrics.baseline_error);

  function show(name = column.value) {
    column.value = name;
    const { levels } = columns.find((each) => each.name === name);
    const options = { column: name, label: label.value || null, points: levels.length ? MOST_LEVELS : null };
    const url = `${path`models/${model.ref}/partial-dependence`}?${query(options)}`;
    load(() =>
      get(url).then((dependence) => draw(model, dependence, levels, leastSpan), withoutTrainingRows),
    );
  }

  show();
  const menus = h("div.toolbar", { onchange: () => show() }, column, label);
  return [card("Partial dependence", "The mean prediction as one column varies.", menus, box), show];
}

/** Levels have no order of their own, so they are ranked by the first curve. */
function ranked({ grid, curves, ...rest }) {
  const order = [...grid.keys()].sort((one, other) => curves[0].values[other] - curves[0].values[one]);
  const pick = (list) => order.map((at) => list[at]);
  return {
    ...rest,
    grid: pick(grid),
    curves: curves.map(({ label, values }) => ({ label, values: pick(values) })),
  };
}

function draw(model, dependence, levels, leastSpan) {
  const { column, type, grid, curves } = levels.length ? ranked(dependence) : dependence;
  const show = model.classes ? percent : number;
  const values = curves.flatMap((curve) => curve.values);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = Math.max((leastSpan - (high - low)) / 2, (high - low) / 15);
  const subject = !model.classes
    ? model.target
    : curves.length > 1
      ? "Probability"
      : `Probability of class ${curves[0].label}`;
  const valueAxis = {
    title: subject,
    range: model.classes
      ? [Math.max(low - margin, -0.01), Math.min(high + margin, 1.01)]
      : [low - margin, high + margin],
    tickformat: model.classes ? ".1~%" : "",
  };
  const names = grid.map({ numeric: cellNumber, datetime: instant, categorical: String }[type]);
  const curveNames = shortenAll(
    curves.map(({ label }) => label ?? model.target),
    20,
  );
  const traces = curves.map(({ label, values }, position) => ({
    name: asText(curveNames[position]),
    ...hover(
      values.map((value, at) => `${names[at]}: ${show(value)}${curves.length > 1 ? ` for ${label}` : ""}`),
    ),
    ...(type === "categorical"
      ? { x: values, y: grid.map((_, position) => position), mode: "markers", marker: { size: 10 } }
      : { x: grid, y: values, mode: grid.length > 2 ? "lines" : "lines+markers", line: { width: 2.5 } }),
  }));
  const layout =
    type === "categorical"
      ? {
          x: { ...valueAxis, side: grid.length > 11 ? "top" : "bottom" },
          y: { ...labelledAxis(grid), showgrid: true, range: [grid.length - 0.5, -0.5] },
          height: Math.max(240, 70 + 20 * grid.length),
        }
      : {
          x: {
            title: column,
            showgrid: false,
            ...(type === "datetime" && grid.every(isTimeOfDay) && { tickformat: "%H:%M" }),
          },
          y: valueAxis,
          height: 240,
        };
  const notes = [
    curves.length === 1 && `It moves between ${show(low)} and ${show(high)}.`,
    grid.length < levels.length &&
      `These are the ${count(grid.length)} commonest of ${count(levels.length)} levels, in a sample of rows.`,
  ];
  return [
    h(
      "div.short.plot",
      chart(`Partial dependence on ${column}`, traces, {
        ...layout,
        showlegend: curves.length > 1,
        legend: { x: 1.02, y: 1 },
      }),
    ),
    notes.some(Boolean) && h("small.muted", notes.filter(Boolean).join(" ")),
  ];
}
