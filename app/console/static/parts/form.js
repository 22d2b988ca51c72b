// A form whose fields are options of the API. It reads their values, and shows a refusal at the field at fault.

import { ApiError } from "./api.js";
import { controlFor } from "./controls.js";
import { announce, failure, fill, h } from "./dom.js";
import { withMentions } from "./notices.js";
import { helpOf, labelOf } from "./openapi.js";

let fieldsMade = 0;

export class OptionsForm {
  #fields = new Map();
  #outcome = h("div.slot");
  // The browser's own checks would refuse a field inside a closed section without a word.
  element = h("form.stack", { noValidate: true });

  /** Adds an option, or replaces the one of that name, and returns its labelled field. */
  add(name, schema, control = controlFor(schema)) {
    const { element } = control;
    const input = element.matches("input, select") ? element : element.querySelector("input, select");
    input.id = `option-${++fieldsMade}`;
    const label = h("label", { htmlFor: input.id }, labelOf(schema, name));
    const help = schema.description && h("small.muted", withMentions(helpOf(schema)));
    const box =
      schema.type === "boolean"
        ? h("div.field", h("div.tick", element, label), help)
        : h("div.field", label, element, help);
    this.#fields.set(name, { ...control, label: label.textContent, box, input });
    return box;
  }

  /** Adds an option whose control stands elsewhere on the page. */
  adopt(name, label, control) {
    this.#fields.set(name, {
      ...control,
      label,
      box: control.element,
      input: control.element.querySelector("input"),
    });
  }

  remove(name) {
    this.#fields.delete(name);
  }

  get(name) {
    try {
      return this.#fields.get(name)?.get();
    } catch (error) {
      throw new ApiError(422, error.message, name);
    }
  }

  /** The options that are not left at their defaults. */
  values() {
    const pairs = [...this.#fields.keys()].map((name) => [name, this.get(name)]);
    return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
  }

  set(values) {
    for (const [name, value] of Object.entries(values)) this.#fields.get(name)?.set(value);
  }

  reveal(name) {
    const { box, input } = this.#fields.get(name) ?? {};
    for (let outer = box; outer; outer = outer.parentElement) {
      outer.hidden = false;
      if (outer.matches("details")) outer.open = true;
    }
    input?.focus({ preventScroll: true });
    input?.scrollIntoView({ block: "center" });
  }

  /** For `notices`: a link to an option's field, which also enters the value that the message suggests. */
  mention = (name, value) => {
    const option = this.#fields.get(name);
    if (!option) return null;
    const onclick = () => {
      if (value) option.set(suggested(option, value));
      this.reveal(name);
    };
    const text = value && value !== "true" ? `${option.label}: ${value}` : option.label;
    return h("button.link", { type: "button", onclick }, text);
  };

  /** Lays out the form. `action` gets its values. */
  build(content, verb, action, ...otherButtons) {
    const submit = h("button.primary", verb);
    fill(this.element, content, this.#outcome, h("div.actions", submit, otherButtons));
    this.element.onsubmit = async (event) => {
      event.preventDefault();
      this.#clear();
      submit.disabled = true;
      try {
        await action(this.values());
      } catch (error) {
        this.#refuse(error);
      }
      submit.disabled = false;
    };
    return this.element;
  }

  #clear() {
    for (const old of this.element.querySelectorAll(".error")) old.remove();
    for (const { input } of this.#fields.values()) input.ariaInvalid = null;
  }

  #refuse(error) {
    if (!this.element.isConnected) return announce(failure(error));
    // The server names a field by its path, such as params.max_depth, and may start its message with that.
    const name = error.field
      ?.split(".")
      .findLast((step) => this.element.contains(this.#fields.get(step)?.box ?? null));
    const text = name
      ? error.message.replace(`${error.field}:`, this.#fields.get(name).label + ":")
      : error.message;
    const message = failure({ message: withMentions(text, this.mention) });
    if (!name) return fill(this.#outcome, message);
    const { box, input } = this.#fields.get(name);
    box.append(message);
    input.ariaInvalid = "true";
    this.reveal(name);
  }
}

/** A value from a message, as its option's control takes it. A list is added to. */
function suggested({ input, get }, text) {
  if (input.type === "checkbox") return text === "true";
  return input.matches(":has(+ .chips)") ? [...(get() ?? []), text] : text;
}
