// One row's prediction, and each column's part in it.

import { call, path } from "../parts/api.js";
import { h, link, meter } from "../parts/dom.js";
import { alike, count, number, percent, probability, signed } from "../parts/format.js";
import { notices } from "../parts/notices.js";
import { bars } from "../parts/tables.js";
import { shapeNoun } from "../parts/terms.js";
import { asBody } from "./rows.js";

const TOP_CLASSES = 5;
const LEAST_SHOWN_PROBABILITY = 0.001;
const TOP_CONTRIBUTIONS = 10;
const INTERVAL = 0.9;

export async function predictRow(model, row) {
  const ask = (options) =>
    call("POST", path`models/${model.ref}/predict`, { json: { ...asBody(model, row), ...options } });
  if (model.classes) return ask();
  // Not every model can give an interval.
  return ask({ interval: INTERVAL }).catch((error) =>
    error.field === "interval" ? ask() : Promise.reject(error),
  );
}

export function prediction(model, { predictions: [value], classes, probabilities, lower, upper, warnings }) {
  const likeliest = (classes ?? [])
    .map((label, at) => [String(label), probabilities[0][at]])
    .sort(([, one], [, other]) => other - one)
    .slice(0, TOP_CLASSES)
    .filter(
      ([, share], rank) => rank === 0 || classes.length <= TOP_CLASSES || share >= LEAST_SHOWN_PROBABILITY,
    );
  return [
    h("p.answer", h("span.muted", model.target), h("strong", classes ? String(value) : number(value))),
    lower &&
      h(
        "p.muted",
        `The true value is ${100 * INTERVAL}% likely to be from ${number(lower[0])} to ${number(upper[0])}.`,
      ),
    classes &&
      h(
        "div.shares",
        likeliest.map(([label, share]) => [
          h("span", label),
          meter(share),
          h("span.number", probability(share)),
        ]),
      ),
    notices(warnings),
  ];
}

export async function explanation(model, row) {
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
  const show = label == null ? number : probability;
  const showChange = label == null ? alike(items.map(([, amount]) => amount)) : percent;
  const subject = label == null ? "the prediction" : `the probability of class ${label}`;
  return [
    h("h3", "Why"),
    h("p.muted", `The columns move ${subject} from a baseline of ${show(base_value)} to ${show(value)}.`),
    bars("Contributions", items, (amount) => signed(amount, showChange)),
    h(
      "p",
      link(path`#/models/${model.ref}/structure?follow=1`, `Follow this row through a ${shapeNoun(model)}`),
    ),
  ];
}
