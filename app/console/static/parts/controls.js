// The control that suits a JSON schema. A control is { element, get, set }: `get` gives undefined while the
// default stands, and throws if what was typed cannot be read.

import { field, fill, h, select } from "./dom.js";
import { setting } from "./format.js";
import { alternatives, constants, labelOf, offersNone } from "./openapi.js";

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
// A comma between digits does not separate, because it may be a decimal mark.
const SEPARATOR = /;|,(?!\d)|(?<!\d),/;
const RANGE = /^(\S+)\s+to\s+(\S+)$/;

export const isNumber = (text) => NUMBER.test(text) && Number.isFinite(Number(text));

/** The two numbers of a text such as "4 to 16", or nothing if the value is not such a text. */
export function asRange(value) {
  if (typeof value !== "string") return undefined;
  const [, low, high] = RANGE.exec(value) ?? [];
  return isNumber(low) && isNumber(high) ? { low: Number(low), high: Number(high) } : undefined;
}

const isNumeric = ({ type }) => type === "number" || type === "integer";
const items = (text) =>
  text
    .split(SEPARATOR)
    .map((item) => item.trim())
    .filter(Boolean);

/** `unset` is the text for no choice. With `several`, a list or a range may be typed in place of a number. */
export function controlFor(schema, { unset, several = false } = {}) {
  if (schema.type === "boolean") return checkbox(schema.default ?? false);
  const byDefault = schema.default == null ? "" : setting(schema.default);
  const fixed = constants(schema).map((value) => [value, setting(value).replaceAll("_", " ")]);
  if (offersNone(schema)) fixed.push([null, "None"]);
  const open = alternatives(schema).filter((each) => !constants(each).length);
  const numeric = open.filter(isNumeric);
  const placeholder =
    unset ?? (fixed.length ? `Default${byDefault && ` (${byDefault})`}` : byDefault || "Default");
  const typed = [
    ...(numeric.length ? [["A number", numberInput(numeric, several, fixed.length ? "" : placeholder)]] : []),
    ...open.filter((each) => !isNumeric(each)).map((each) => structured(each, placeholder)),
  ];
  if (!typed.length) return choice(fixed, placeholder);
  return typed.length === 1 && !fixed.length ? typed[0][1] : either(fixed, typed, placeholder);
}

/** A menu of [value, text] pairs, whose values keep their JSON types. */
export function choice(pairs, unset) {
  const element = select([["", unset], ...pairs.map(([value, text]) => [JSON.stringify(value), text])]);
  return {
    element,
    get: () => (element.value ? JSON.parse(element.value) : undefined),
    set(value) {
      element.value = JSON.stringify(value) ?? "";
      if (element.selectedIndex < 0) element.value = "";
    },
  };
}

function checkbox(byDefault) {
  const element = h("input", { type: "checkbox", checked: byDefault });
  return {
    element,
    get: () => (element.checked === byDefault ? undefined : element.checked),
    set: (value) => (element.checked = value ?? byDefault),
  };
}

function textInput(placeholder, read, fits) {
  const element = h("input", { placeholder, autocomplete: "off" });
  return {
    element,
    fits,
    get: () => (element.value.trim() ? read(element.value.trim()) : undefined),
    set: (value) => (element.value = value == null ? "" : setting(value)),
  };
}

function readNumber(text) {
  if (!isNumber(text)) throw new Error(`“${text}” is not a number. Write one as 1234.5.`);
  return Number(text);
}

// A text input, since one of type "number" silently drops what it cannot read: 29,85 becomes 2985.
function numberInput(schemas, several, placeholder) {
  // Where both a count and a share are allowed, 1 is the count and 1.0 the share.
  const readOne = (text) =>
    schemas.length > 1 && /^1\.0+$/.test(text) ? JSON.rawJSON("1.0") : readNumber(text);
  function read(text) {
    if (several && asRange(text)) return text;
    return several && items(text).length > 1 ? items(text).map(readOne) : readOne(text);
  }
  return textInput(placeholder, read, (value) => asRange(value) || isNumber(String([value].flat()[0])));
}

/** The name of, and a control for, any value but a number. */
function structured(schema, placeholder) {
  if (schema.properties)
    return [
      Object.values(schema.properties)
        .map((each) => labelOf(each))
        .join(" and "),
      group(schema),
    ];
  if (schema.type === "object") return ["A value for each name", mapping(schema.additionalProperties)];
  if (schema.type === "array") return ["A list", list(schema.items)];
  return ["A text", textInput(placeholder, String, (value) => typeof value === "string")];
}

function list(itemSchema) {
  const read = (text) => items(text).map(isNumeric(itemSchema) ? readNumber : String);
  const control = textInput("None", read, Array.isArray);
  const input = control.element;
  const parsed = h("span.chips");
  input.oninput = () =>
    fill(
      parsed,
      items(input.value).map((item) => h("span.badge", item)),
    );
  const set = (value) => {
    input.value = value?.join("; ") ?? "";
    input.oninput();
  };
  return { ...control, element: h("div", input, parsed), set };
}

function mapping(valueSchema) {
  const holdsNumbers = alternatives(valueSchema).every(isNumeric);
  function readPair(text) {
    const [, name, value] = /^(.+?)\s*:\s*([^:]+)$/.exec(text) ?? [];
    if (!name) throw new Error(`Write “${text}” as a name, a colon and a value.`);
    return [name, holdsNumbers ? readNumber(value) : value];
  }
  const read = (text) => Object.fromEntries(items(text).map(readPair));
  return textInput(
    `name: ${constants(valueSchema)[0] ?? 2}, …`,
    read,
    (value) => value.constructor === Object,
  );
}

function group({ properties }) {
  const controls = Object.entries(properties).map(([name, schema]) => [
    name,
    controlFor(schema, { unset: "" }),
  ]);
  return {
    element: h(
      "div.fields",
      controls.map(([name, { element }]) => field(labelOf(properties[name]), element)),
    ),
    fits: (value) => Object.keys(value).some((name) => name in properties),
    get: () => Object.fromEntries(controls.map(([name, control]) => [name, control.get()])),
    set: (value) => controls.forEach(([name, control]) => control.set(value?.[name])),
  };
}

/** A menu of the fixed values and of the kinds of typed one. Choosing such a kind shows its control. */
function either(fixed, typed, unset) {
  const menu = choice([...fixed, ...typed.map(([name], kind) => [{ kind }, `${name}…`])], unset);
  const chosen = () => typed[menu.get()?.kind]?.[1];
  const place = h("div.slot");
  menu.element.onchange = () => fill(place, chosen()?.element);
  return {
    element: h("div.either", menu.element, place),
    get: () => (chosen() ?? menu).get(),
    set(value) {
      const isTyped = value != null && !fixed.some(([constant]) => constant === value);
      menu.set(isTyped ? { kind: typed.findIndex(([, control]) => control.fits(value)) } : value);
      chosen()?.set(value);
      menu.element.onchange();
    },
  };
}
