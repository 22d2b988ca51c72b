// Partial dependence on one column at a time.

import { get, path } from "./api.js";
import { asText, chart, labelledAxis } from "./charts.js";
import { card, select, slot } from "./dom.js";

export function dependenceCard(model, first) {
  const column = select(
    model.schema.columns.map(({ name }) => [name, name]),
    first,
  );
  column.ariaLabel = "Column for partial dependence";
  const [box, load] = slot();
  box.classList.add("tall");
  column.onchange = () =>
    load(async () =>
      draw(model, await get(path`models/${model.ref}/partial-dependence?column=${column.value}`)),
    );
  column.onchange();
  const section = card("Partial dependence", "The mean prediction as one column varies.", box);
  section.firstChild.append(column);
  return section;
}

function draw(model, { column, type, grid, curves }) {
  const isCategory = type === "categorical";
  const isProbability = model.task === "classification";
  const traces = curves.map(({ label, values }) => ({
    x: isCategory ? grid.map((_, position) => position) : grid,
    mode: isCategory ? "markers" : "lines",
    marker: { size: 12 },
    line: { width: 2.5 },
    y: values,
    name: asText(label ?? model.target, 16),
    customdata: grid.map((value) => asText(value)),
    hovertemplate: `%{customdata}: %{y:${isProbability ? ".1%" : ".4~g"}}`,
  }));
  return chart(`Partial dependence on ${column}`, traces, {
    x: {
      title: column,
      showgrid: false,
      ...(isCategory && { ...labelledAxis(grid, 14), range: [-0.5, grid.length - 0.5] }),
    },
    y: isProbability
      ? { title: curves.length > 1 ? "Probability" : `Probability of ${curves[0].label}`, tickformat: ".1~%" }
      : { title: model.target },
    showlegend: curves.length > 1,
  });
}
