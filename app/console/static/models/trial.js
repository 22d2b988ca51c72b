// A form in which to try one row.

import { getIfThere, path } from "../parts/api.js";
import { isNumber } from "../parts/controls.js";
import { card, failure, field, fill, h, searchBox, select, slot } from "../parts/dom.js";
import { explanation, prediction, predictRow } from "./answer.js";
import { examples, lastTried, withoutTrainingRows } from "./rows.js";

const MANY_FIELDS = 24;
const MOST_LISTED_LEVELS = 200;
const MOST_SUGGESTED_LEVELS = 5000;

export async function trialTab(model) {
  const [rows, [columns, isRanked]] = await Promise.all([examples(model), columnsInOrder(model)]);
  const inputs = columns.map(input);
  const fields = inputs.map(({ name, element, suggestions }) => field(name, [element, suggestions]));
  const [answer, loadAnswer] = slot();
  const [reasons, loadReasons] = slot();
  const outdated = h("p.notice", { hidden: true }, "The row has changed. Press Predict for its answer.");
  const outcome = h("div.stack", answer, reasons);
  answer.role = "status";
  fill(answer, h("p.empty", "Fill in the row, then press Predict."));

  function markOutdated(isOutdated) {
    outdated.hidden = !isOutdated;
    outcome.classList.toggle("outdated", isOutdated);
  }

  function predict() {
    markOutdated(false);
    const unreadable = inputs.filter((each) => !each.isReadable());
    for (const each of inputs) each.element.ariaInvalid = unreadable.includes(each) ? "true" : null;
    if (unreadable.length) {
      const [{ name, element }] = unreadable;
      loadAnswer(async () =>
        failure({ message: `${name}: “${element.value}” is not a number. Write one as 1234.5.` }),
      );
      return loadReasons(async () => null);
    }
    const row = new Map(inputs.map(({ name, get }) => [name, get()]));
    lastTried.set(model.name, row);
    const predicted = predictRow(model, row);
    loadAnswer(async () => prediction(model, await predicted.catch(withoutReadingAdvice)));
    loadReasons(
      async () => (await predicted.catch(() => null)) && explanation(model, row).catch(withoutTrainingRows),
    );
  }

  function use(row) {
    for (const { name, set } of inputs) set(row.get(name));
    predict();
  }

  let nextExample = 1;
  const another = h(
    "button",
    { type: "button", onclick: () => use(rows[nextExample++ % rows.length]) },
    "Another example",
  );
  const search = searchBox("Find columns", (matches) =>
    fields.forEach((each, at) => (each.hidden = !matches(columns[at].name))),
  );
  const form = h(
    "form.stack",
    columns.length > MANY_FIELDS && search,
    h("div.fields.long", { oninput: () => markOutdated(answer.ariaBusy !== null) }, fields),
    h("div.actions", h("button.primary", "Predict"), rows.length > 1 && another),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    predict();
    answer.scrollIntoView({ block: "nearest" });
  };
  const first = lastTried.get(model.name) ?? rows[0];
  if (first) use(first);
  const hint = `${isRanked ? "The most important columns come first. " : ""}An empty field is a blank, which the model can take.`;
  return h("div.grid.top.trial", card("Row", hint, form), card("Prediction", null, outdated, outcome));
}

/** A typed row has no reading options, so advice to set one is dropped. */
function withoutReadingAdvice(error) {
  throw new Error(error.message.replace(/, or name [^`]*`\w+` option/, ""));
}

/** The model's columns, and whether they are in order of importance. */
async function columnsInOrder({ ref, schema: { columns } }) {
  const importances = columns.length > MANY_FIELDS && (await getIfThere(path`models/${ref}/importances`));
  if (!importances) return [columns, false];
  const ranks = new Map(importances.permutation.map(({ feature }, rank) => [feature, rank]));
  return [columns.toSorted((one, other) => ranks.get(one.name) - ranks.get(other.name)), true];
}

function input({ name, type, levels }, position) {
  const isMenu = type === "categorical" && levels.length <= MOST_LISTED_LEVELS;
  const element = isMenu
    ? select([["", ""], ...levels.map((level) => [level, level])])
    : h("input", { autocomplete: "off" });
  const suggestions =
    type === "categorical" &&
    !isMenu &&
    h(
      "datalist",
      { id: `levels-${position}` },
      levels.slice(0, MOST_SUGGESTED_LEVELS).map((level) => new Option(level)),
    );
  if (suggestions) element.setAttribute("list", suggestions.id);
  if (type === "datetime") element.placeholder = "2024-03-31 18:30";
  const text = () => (isMenu ? element.value : element.value.trim());
  return {
    name,
    element,
    suggestions,
    isReadable: () => type !== "numeric" || !text() || isNumber(text()),
    // A number goes as a number: as text it would be read with the training file's decimal mark.
    get: () => (!text() ? null : type === "numeric" ? Number(text()) : text()),
    set(value) {
      if (value == null) element.value = "";
      // A numeric column may have been stored as true and false.
      else element.value = type === "numeric" ? Number(value) : value;
    },
  };
}
