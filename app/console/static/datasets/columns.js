// The table of a dataset's columns, where the user ticks those to train on and corrects their types.

import { button, fill, h, searchBox, select } from "../parts/dom.js";
import { cellNumber, count, instant, number, percent, plural, shorten } from "../parts/format.js";
import { withMentions } from "../parts/notices.js";
import { table } from "../parts/tables.js";

const MOST_UNSCROLLED = 30;
const MOST_NAMED_VALUES = 3;
const TYPES = ["numeric", "categorical", "datetime", "text"];

/** It is also the control for the option `features`: undefined while the ticks are the server's own choice. */
export function columnsTable(dataset, correction) {
  const byDefault = dataset.columns.filter((column) => !column.left_out).map((column) => column.name);
  const chosenTypes = new Map();
  let ticked = new Set(byDefault);
  let matches = () => true;

  const warned = dataset.columns.filter((column) => column.warnings.length);
  const onlyWarned = h("input", { type: "checkbox", onchange: draw });
  const listed = () =>
    (onlyWarned.checked ? warned : dataset.columns).filter((column) => matches(column.name));
  const tally = h("span.muted");
  const rows = h(dataset.n_columns > MOST_UNSCROLLED ? "div.stack.long" : "div.stack");
  const pending = h(
    "div.notice.pending",
    { hidden: true },
    "New types apply once the file is read again.",
    button("Apply", correction.submit, "small"),
  );

  function tick(columns, isTicked) {
    for (const { name } of columns) {
      if (isTicked) ticked.add(name);
      else ticked.delete(name);
    }
    tally.textContent = `${count(ticked.size)} of ${count(dataset.n_columns)} ticked`;
  }

  function nameCell(column) {
    const box = h("input", { type: "checkbox", checked: ticked.has(column.name) });
    box.onchange = () => tick([column], box.checked);
    return [
      h("label.tick", box, column.name),
      column.left_out && h("small.muted", `Left out: ${column.left_out}`),
      column.warnings.map((warning) => h("small.warning", withMentions(warning, correction.mention))),
    ];
  }

  function typeCell({ name, type }) {
    const menu = select(
      TYPES.map((each) => [each, each]),
      chosenTypes.get(name) ?? type,
    );
    menu.ariaLabel = `Type of ${name}`;
    menu.className = `badge ${menu.value}`;
    menu.onchange = () => {
      menu.className = `badge ${menu.value}`;
      chosenTypes.set(name, menu.value);
      correction.setType(name, menu.value);
      pending.hidden = false;
    };
    return menu;
  }

  function draw() {
    const columns = [
      ["Column", nameCell, "name"],
      ["Type", typeCell],
      ["Blank", (column) => (column.missing ? percent(column.missing / dataset.n_rows) : "–"), "number"],
      ["Distinct", (column) => count(column.distinct), "number.optional"],
      ["Values", values, "muted.optional"],
    ];
    tick([]);
    fill(rows, listed().length ? table(columns, listed()) : h("p.empty", "No column has such a name."));
  }

  const tickListed = (text, isTicked) => button(text, () => (tick(listed(), isTicked), draw()), "small");
  const tools = h(
    "div.toolbar",
    searchBox("Find columns", (test) => ((matches = test), draw())),
    tickListed("Tick all", true),
    tickListed("Tick none", false),
    tally,
    warned.length > 0 &&
      h("label.tick.warning", onlyWarned, `${plural(warned.length, "column")} with warnings`),
  );
  draw();
  return {
    element: h("div.stack", tools, pending, rows),
    get() {
      const isUntouched = ticked.size === byDefault.length && byDefault.every((name) => ticked.has(name));
      return isUntouched
        ? undefined
        : dataset.columns.map(({ name }) => name).filter((name) => ticked.has(name));
    },
    set(names) {
      ticked = new Set(names ?? byDefault);
      draw();
    },
  };
}

function values({ type, min, max, mean, top, distinct }) {
  if (min == null) {
    const named = top.slice(0, MOST_NAMED_VALUES);
    const texts = named.map(
      (each) => shorten(each.value, 30) + (top[0].count > 1 ? `\u00a0(${count(each.count)})` : ""),
    );
    return texts.join(", ") + (distinct > named.length ? ",\u00a0…" : "");
  }
  if (type === "datetime") return `${instant(min)} to ${instant(max)}`;
  const show = max >= 10_000 ? number : cellNumber;
  return `${show(min)} to ${show(max)}, mean ${show(mean)}`;
}
