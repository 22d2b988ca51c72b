// The parts that pages are built from. Strings only ever become text nodes, so users' text is never markup.

/** h("a.button", { href }, "Text"). The properties are optional; null, false and "" children are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  fill(element, ...children);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

/** Sets CSS properties, which the page's security policy forbids as an attribute. */
export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
  return element;
}

export const link = (href, ...text) => h("a", { href }, ...text);

export const badge = (text, kind = text) => h(`span.badge.${kind}`, text);

export const field = (label, control) => h("label.field", h("span", label), control);

export const failure = (error) => h("p.notice.error", { role: "alert" }, error.message);

export function select(options, value) {
  const control = h("select");
  for (const [optionValue, text] of options) control.add(new Option(text, optionValue));
  if (value !== undefined) control.value = value;
  return control;
}

export const meter = (share) => h("span.meter", styled(h("span"), { width: `${100 * share}%` }));

export function heading(title, details, ...actions) {
  return h("div.heading", h("div", h("h1", title), h("p.muted", details)), h("div.actions", actions));
}

export function card(title, hint, ...content) {
  return h("section.card", h("header", h("h2", title), hint && h("p.muted", hint)), content);
}

/** Pairs of a name and its value. A pair with no value is left out, and a long value gets more room. */
export function facts(pairs) {
  function fact([name, value]) {
    const { length } = value.textContent ?? value;
    return h(
      length > 50 ? "div.whole-row" : length > 22 ? "div.double" : "div",
      h("dt", name),
      h("dd", value),
    );
  }
  return h("dl.facts", pairs.filter(([, value]) => value).map(fact));
}

/** Headline figures, each as [name, value, note]. */
export function tiles(figures) {
  return h(
    "dl.scores",
    figures.map(([name, value, note]) => h("div", h("dt", name), h("dd", value), h("dd.muted", note))),
  );
}

/** A search box that calls `onChange` with a test of whether a text matches. */
export function searchBox(label, onChange) {
  const input = h("input", { type: "search", placeholder: label, ariaLabel: label });
  input.oninput = () => onChange((text) => text.toLowerCase().includes(input.value.trim().toLowerCase()));
  return input;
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

/** Shows a message in the window's corner, where it stays from page to page until it is closed. */
export function announce(...content) {
  const close = h(
    "button.quiet.close",
    { type: "button", ariaLabel: "Close", onclick: () => message.remove() },
    "×",
  );
  const message = h("div.message", h("div.stack", content), close);
  document.getElementById("messages").append(message);
}

/** A button that runs its action once at a time, and announces a refusal. */
export function button(text, action, kind = "plain") {
  const element = h(`button.${kind}`, { type: "button" }, text);
  element.onclick = async () => {
    element.disabled = true;
    try {
      await action();
    } catch (error) {
      announce(failure(error));
    } finally {
      element.disabled = false;
    }
  };
  return element;
}

/** Resolves to whether the user chose `verb`. */
export function confirmed({ title, verb, kind = "danger" }, ...content) {
  const yes = h(`button.${kind}`, { value: "yes" }, verb);
  const no = h("button", { value: "no", formNoValidate: true, autofocus: kind === "danger" }, "Cancel");
  const form = h("form.stack", { method: "dialog" }, h("h2", title), content, h("div.actions", yes, no));
  const dialog = h("dialog", { ariaLabel: title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

export const refresh = () => dispatchEvent(new Event("hashchange"));
