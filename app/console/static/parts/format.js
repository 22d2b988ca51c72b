// Values as people read them.

const BLANK = "–";
// The server holds a time of day as an instant on this date.
const NO_DATE = "1970-01-01";

export const count = (value) => value.toLocaleString("en");

function rounded(value, useGrouping) {
  if (value == null) return BLANK;
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-6)) return value.toExponential(2);
  const digits = size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString("en", { ...digits, useGrouping });
}

/** Four digits, or all the whole ones. */
export const number = (value) => rounded(value, "always");

/** A value of a column. Four digits are not grouped, since they may be a year. */
export const cellNumber = (value) => rounded(value, "min2");

export const percent = (share) =>
  share == null ? BLANK : `${(100 * share).toFixed(1).replace("-0.0", "0.0")}%`;

/** As `percent`, but never rounded to a certainty. */
export function probability(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return share >= 0.9995 && share < 1 ? ">99.9%" : percent(share);
}

/** Three decimals, or four where three would make a score look perfect. */
export const fixed = (value) => (value == null ? BLANK : value.toFixed(value >= 0.9995 && value < 1 ? 4 : 3));

/** A format for numbers that are read together: each gets the decimals that give the largest four digits. */
export function alike(values) {
  const largest = Math.max(...values.map(Math.abs));
  if (!(largest >= 1e-6 && largest < 1e15)) return number;
  const decimals = Math.max(0, 3 - Math.floor(Math.log10(largest)));
  return (value) =>
    value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** A change, with its sign unless it shows as zero. */
export function signed(value, show = number) {
  const size = show(Math.abs(value));
  return size === show(0) ? size : `${value < 0 ? "−" : "+"}${size}`;
}

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return `${Number((size / 1000 ** power).toPrecision(3))}\u00a0${["B", "kB", "MB", "GB"][power]}`;
}

/** When something happened, in the reader's own zone. */
export const time = (moment) =>
  new Date(moment)
    .toLocaleString([], { dateStyle: "medium", timeStyle: "short" })
    .replace(/ (?=[AP]M)/, "\u00a0");

export function duration(seconds) {
  if (seconds < 0.1) return "<0.1 s";
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const isTimeOfDay = (iso) => iso.startsWith(NO_DATE);

/** A table's date or time, from ISO 8601, without the parts that say nothing. */
export function instant(iso) {
  if (iso[10] !== "T") return iso;
  const clock = iso.slice(11, 19).replace(/:00$/, "");
  if (isTimeOfDay(iso) && clock) return clock;
  return ["", "00:00"].includes(clock) ? iso.slice(0, 10) : `${iso.slice(0, 10)} ${clock}`;
}

export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** Cuts out the middle, since long names often differ only at their ends. */
export function shorten(value, length) {
  const letters = [...String(value)];
  if (letters.length <= length) return String(value);
  const half = Math.floor(length / 2);
  return `${letters.slice(0, half).join("")}…${letters.slice(half + 1 - length).join("")}`;
}

/** Labels cut to a length. Words with which they all begin go first, since those tell none apart. */
export function shortenAll(labels, length) {
  const texts = labels.map(String);
  if (texts.length < 2 || texts.every((text) => text.length <= length))
    return texts.map((text) => shorten(text, length));
  const beginnings = [...texts[0].matchAll(/[\s_]+/g)].map((gap) =>
    texts[0].slice(0, gap.index + gap[0].length),
  );
  const shared = beginnings.findLast((start) =>
    texts.every((text) => text.startsWith(start) && text !== start),
  );
  return texts.map((text) => shorten(shared ? `…${text.slice(shared.length)}` : text, length));
}

/** An option's value, of any JSON type. */
export function setting(value) {
  if (value == null) return BLANK;
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.map(setting).join(", ");
  if (typeof value !== "object") return String(value);
  return Object.entries(value)
    .map(([name, inner]) => `${name}: ${setting(inner)}`)
    .join(", ");
}
