// Values as people read them.

const BLANK = "–";

export const count = (value) => value.toLocaleString("en");

export function number(value) {
  if (value == null) return BLANK;
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return value.toLocaleString(
    "en",
    size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 },
  );
}

export const percent = (share) => (share == null ? BLANK : `${(100 * share).toFixed(1)}%`);

export const fixed = (value) => (value == null ? BLANK : value.toFixed(3));

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(size || 1) / 3));
  return `${Number((size / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB"][power]}`;
}

export const time = (instant) =>
  new Date(instant).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export function shorten(value, length) {
  const letters = [...String(value)];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : String(value);
}

/** A model's error in its target's own terms: an error rate, or the root of the mean squared error. */
export function modelError({ task, error }) {
  if (error == null) return BLANK;
  return task === "classification" ? percent(error) : `RMSE ${number(Math.sqrt(error))}`;
}
