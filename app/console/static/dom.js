// The parts that pages are built from. Strings only ever become text nodes, so users' text is never markup.

import { get } from "./api.js";
import { count } from "./format.js";

const ROWS_AT_A_TIME = 100;
const PAGE_SIZE = 25;

/** h("a.button", { href }, "Text"). The properties are optional; null and false children are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  fill(element, ...children);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
}

export const link = (href, ...text) => h("a", { href }, ...text);

export const badge = (text, kind = text) => h(`span.badge.${kind}`, text);

export const field = (label, control) => h("label.field", h("span", { title: label }, label), control);

export const failure = (error) => h("p.notice.error", { role: "alert" }, error.message);

export const notices = (warnings) => [...new Set(warnings)].map((warning) => h("p.notice", warning));

export function select(options, value) {
  const control = h("select");
  for (const [optionValue, text] of options) control.add(new Option(text, optionValue));
  if (value !== undefined) control.value = value;
  return control;
}

export function meter(share) {
  const bar = h("span");
  bar.style.width = `${100 * share}%`;
  return h("span.meter", bar);
}

export function heading(title, details, ...actions) {
  return h("div.heading", h("div", h("h1", title), h("p.muted", details)), h("div.actions", actions));
}

export function card(title, hint, ...content) {
  return h("section.card", h("header", h("h2", title), hint && h("p.muted", hint)), content);
}

/** A box, and a function that fills it from a promise. Of overlapping loads the last one asked for wins. */
export function slot() {
  const box = h("div.slot");
  let latest = 0;
  async function load(build) {
    const ticket = ++latest;
    box.ariaBusy = "true";
    const content = await build().catch(failure);
    if (ticket !== latest) return;
    fill(box, content);
    box.ariaBusy = "false";
  }
  return [box, load];
}

/** Runs a button's action once at a time, and shows a refusal at the top of the page. */
export async function act(button, action) {
  document.querySelector("main > .error")?.remove();
  button.disabled = true;
  try {
    await action();
  } catch (error) {
    const message = failure(error);
    document.querySelector("main").prepend(message);
    message.scrollIntoView({ block: "center" });
  } finally {
    button.disabled = false;
  }
}

export function button(text, action, kind = "plain") {
  const element = h(`button.${kind}`, { type: "button", onclick: () => act(element, action) }, text);
  return element;
}

export const refresh = () => dispatchEvent(new Event("hashchange"));

/** Each column is [title, item => cell, class]. Long tables grow on request. */
export function table(columns, items) {
  const cell = (tag, kind, content) => h(kind ? `${tag}.${kind}` : tag, content);
  const body = h("tbody");
  const more = h("button.more", { type: "button", onclick: addRows });
  function addRows() {
    for (const item of items.slice(body.rows.length, body.rows.length + ROWS_AT_A_TIME)) {
      body.append(
        h(
          "tr",
          columns.map(([, content, kind]) => cell("td", kind, content(item))),
        ),
      );
    }
    more.textContent = `Show more (${count(items.length - body.rows.length)} left)`;
    more.hidden = body.rows.length === items.length;
  }
  addRows();
  const head = h(
    "thead",
    h(
      "tr",
      columns.map(([title, , kind]) => cell("th", kind, title)),
    ),
  );
  return [h("div.scroll", { tabIndex: 0 }, h("table", head, body)), more];
}

/** A table over one of the server's paged collections. */
export async function collection(url, columns, whenEmpty) {
  const [box, load] = slot();
  async function build(offset) {
    const { items, total } = await get(`${url}?limit=${PAGE_SIZE}&offset=${offset}`);
    if (!total) return h("p.empty", whenEmpty);
    const turn = (text, to) =>
      h("button", { disabled: to < 0 || to >= total, onclick: () => load(() => build(to)) }, text);
    const range = h("span.muted", `${count(offset + 1)}–${count(offset + items.length)} of ${count(total)}`);
    return [
      table(columns, items),
      total > PAGE_SIZE &&
        h("div.pager", range, turn("Previous", offset - PAGE_SIZE), turn("Next", offset + PAGE_SIZE)),
    ];
  }
  await load(() => build(0));
  return box;
}
