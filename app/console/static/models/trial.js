// A form for one row: its prediction, and each column's part in it.

import { call, getIfThere, path } from "../parts/api.js";
import { isNumber } from "../parts/controls.js";
import { card, failure, field, fill, h, link, meter, searchBox, select, slot } from "../parts/dom.js";
import { count, instant, memberNoun, number, percent, signed } from "../parts/format.js";
import { notices } from "../parts/notices.js";
import { bars } from "../parts/tables.js";
import { asBody, examples, lastTried } from "./rows.js";

const MANY_FIELDS = 24;
const MOST_LISTED_LEVELS = 200;
const MOST_SUGGESTED_LEVELS = 5000;
const TOP_CLASSES = 5;
const TOP_CONTRIBUTIONS = 10;
const INTERVAL = 0.9;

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
    loadAnswer(async () => prediction(model, await predicted));
    loadReasons(async () => (await predicted.catch(() => null)) && explanation(model, row));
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
      else if (type === "datetime") element.value = /^[\d-]{10}T/.test(value) ? instant(value) : value;
      // A numeric column may have been stored as true and false.
      else element.value = type === "numeric" ? Number(value) : value;
    },
  };
}

async function predictRow(model, row) {
  const ask = (options) =>
    call("POST", path`models/${model.ref}/predict`, { json: { ...asBody(model, row), ...options } });
  if (model.classes) return ask();
  // Not every model can give an interval.
  return ask({ interval: INTERVAL }).catch((error) =>
    error.field === "interval" ? ask() : Promise.reject(error),
  );
}

function prediction(model, { predictions: [value], classes, probabilities, lower, upper, warnings }) {
  const likeliest = (classes ?? [])
    .map((label, at) => [String(label), probabilities[0][at]])
    .sort(([, one], [, other]) => other - one)
    .slice(0, TOP_CLASSES);
  return [
    h("p.answer", h("span.muted", model.target), h("strong", classes ? String(value) : number(value))),
    lower &&
      h("p.muted", `Between ${number(lower[0])} and ${number(upper[0])}, ${100 * INTERVAL} times in 100.`),
    classes &&
      h(
        "div.shares",
        likeliest.map(([label, share]) => [h("span", label), meter(share), h("span.number", percent(share))]),
      ),
    notices(warnings),
  ];
}

async function explanation(model, row) {
  const { explanations } = await call("POST", path`models/${model.ref}/explain`, {
    json: asBody(model, row),
  });
  const [{ label, value, base_value, contributions }] = explanations;
  const ranked = Object.entries(contributions).sort(([, one], [, other]) => Math.abs(other) - Math.abs(one));
  const items = ranked
    .slice(0, TOP_CONTRIBUTIONS)
    .map(([name, amount]) => [`${name} = ${row.get(name) ?? "blank"}`, amount]);
  const rest = ranked.slice(TOP_CONTRIBUTIONS);
  if (rest.length)
    items.push([`${count(rest.length)} more`, rest.reduce((sum, [, amount]) => sum + amount, 0)]);
  const show = label == null ? number : percent;
  const subject = label == null ? "the prediction" : `the probability of class ${label}`;
  return [
    h("h3", "Why"),
    h("p.muted", `The columns move ${subject} from ${show(base_value)}, on average, to ${show(value)}.`),
    bars("Contributions", items, (amount) => signed(amount, show)),
    h(
      "p",
      link(path`#/models/${model.ref}/structure?follow=1`, `Follow this row through a ${memberNoun(model)}`),
    ),
  ];
}
