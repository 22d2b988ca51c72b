// Tables, and lists of bars.

import { get } from "./api.js";
import { fill, h, slot, styled } from "./dom.js";
import { count } from "./format.js";

const ROWS_AT_A_TIME = 100;
const PAGE_SIZE = 25;

/** Each column is [title, item => cell, class]. Long tables grow on request. */
export function table(columns, items) {
  const cell = (tag, kind, content) => h(kind ? `${tag}.${kind}` : tag, content);
  const row = (item) =>
    h(
      "tr",
      columns.map(([, content, kind]) => cell("td", kind, content(item))),
    );
  const body = h("tbody");
  const more = h("button.more", { type: "button", onclick: addRows });
  function addRows() {
    body.append(...items.slice(body.rows.length, body.rows.length + ROWS_AT_A_TIME).map(row));
    more.textContent = `Show more (${count(items.length - body.rows.length)} left)`;
    more.hidden = body.rows.length === items.length;
  }
  addRows();
  const titles = columns.map(([title, , kind]) => cell("th", kind, title));
  return [h("div.scroll", { tabIndex: 0 }, h("table", h("thead", h("tr", titles)), body)), more];
}

/**
 * A table over one of the server's paged collections, and a function that brings it up to date.
 * `complete` may fetch more about a page's items.
 */
export async function collection(url, columns, whenEmpty, complete = (items) => items) {
  const [box, load] = slot();
  let offset = 0;
  let shown;
  const fetchPage = () => get(`${url}?limit=${PAGE_SIZE}&offset=${offset}`);

  async function build(page) {
    shown = JSON.stringify(page);
    const { items, total } = page;
    if (!total) return h("p.empty", whenEmpty);
    const range = h("span.muted", `${count(offset + 1)}–${count(offset + items.length)} of ${count(total)}`);
    const turn = (text, to) =>
      h("button", { disabled: to < 0 || to >= total, onclick: () => turnTo(to) }, text);
    const pager = h(
      "div.pager",
      range,
      turn("Previous", offset - PAGE_SIZE),
      turn("Next", offset + PAGE_SIZE),
    );
    return [table(columns, await complete(items)), (total > PAGE_SIZE || offset > 0) && pager];
  }

  function turnTo(start) {
    offset = start;
    return load(async () => build(await fetchPage()));
  }

  // An unchanged table is left alone, so that it keeps its focus and selection.
  async function update() {
    const page = await fetchPage();
    if (page.offset === offset && JSON.stringify(page) !== shown) fill(box, await build(page));
  }

  await turnTo(0);
  return [box, update];
}

/** A bar for each [label, amount], from a shared zero. Labels wrap, so they are never cut short. */
export function bars(description, items, show) {
  const low = items.reduce((least, [, amount]) => Math.min(least, amount), 0);
  const span = items.reduce((most, [, amount]) => Math.max(most, amount), 0) - low || 1;
  const rows = items.map(([label, amount]) => {
    const bar = styled(h(amount < 0 ? "span.negative" : "span"), {
      "margin-left": `${(100 * (Math.min(amount, 0) - low)) / span}%`,
      width: `${(100 * Math.abs(amount)) / span}%`,
    });
    return h("li", h("span", label), h("span.track", bar), h("span.number.muted", show(amount)));
  });
  return h("ul.bars", { ariaLabel: description }, rows);
}
