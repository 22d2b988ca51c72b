// Which classes a model gets right, and which it takes for one another.

import { card, h, styled } from "../parts/dom.js";
import { count, fixed, percent, shortenAll } from "../parts/format.js";
import { bars, table } from "../parts/tables.js";

const MOST_CLASSES_IN_ONE_CARD = 3;
const MOST_CLASSES_IN_HALF_A_ROW = 8;
const MOST_MISTAKES = 30;

export function classCards({ confusion: { labels, counts }, per_class }) {
  const mistakes = counts
    .flatMap((row, actual) => row.map((rows, predicted) => ({ actual, predicted, rows })))
    .filter(({ actual, predicted, rows }) => actual !== predicted && rows > 0)
    .sort((one, other) => other.rows - one.rows);
  const matrix = card(
    "Confusion matrix",
    "Each line is an actual class, and each column a predicted one. Mistakes are orange.",
    confusionTable(labels, counts),
  );
  if (labels.length <= MOST_CLASSES_IN_ONE_CARD) {
    matrix.append(...classTable(per_class));
    return matrix;
  }
  const byClass = card(
    "By class",
    "Precision: how often that answer is right. Recall: how many are found.",
    h("div.short", classTable(per_class)),
  );
  if (labels.length <= MOST_CLASSES_IN_HALF_A_ROW) return [matrix, byClass];
  matrix.classList.add("whole-row");
  const listed = mistakes
    .slice(0, MOST_MISTAKES)
    .map(({ actual, predicted, rows }) => [`${labels[actual]} taken for ${labels[predicted]}`, rows]);
  const ranked = h("div.short.mistakes", bars("Commonest mistakes", listed, count));
  return [matrix, mistakes.length > 0 && card("Commonest mistakes", "In held-out rows.", ranked), byClass];
}

function confusionTable(labels, counts) {
  // Shading by the share of each actual class keeps rare classes visible.
  const shares = counts.map((row) => {
    const total = row.reduce((sum, rows) => sum + rows, 0) || 1;
    return row.map((rows) => rows / total);
  });
  // Among many classes each mistake is a tiny share, so mistakes are shaded against the worst of them.
  const isLarge = labels.length > MOST_CLASSES_IN_HALF_A_ROW;
  const worst = isLarge ? Math.max(...shares.map((row, actual) => Math.max(...row.with(actual, 0)))) : 1;

  function cell(actual, predicted) {
    const rows = counts[actual][predicted];
    const title = `${labels[actual]} predicted as ${labels[predicted]}: ${count(rows)}`;
    if (!rows) return h("td.muted", { title }, !isLarge && "0");
    const isRight = actual === predicted;
    const strength = Math.sqrt(shares[actual][predicted] / (isRight ? 1 : worst));
    return styled(h(isRight ? "td.right" : "td.wrong", { title }, count(rows)), {
      "--strength": `${8 + 52 * strength}%`,
    });
  }

  const shortened = shortenAll(labels, 28);
  const name = (at, scope) => h("th", { scope, title: labels[at] }, h("span", shortened[at]));
  const head = h(
    "tr",
    h("th"),
    labels.map((_, predicted) => name(predicted, "col")),
  );
  head.classList.toggle(
    "upright",
    labels.length * Math.max(...shortened.map((label) => label.length)) > (isLarge ? 110 : 45),
  );
  const body = labels.map((_, actual) =>
    h(
      "tr",
      name(actual, "row"),
      labels.map((_, predicted) => cell(actual, predicted)),
    ),
  );
  return h(
    "div.scroll.matrix",
    { tabIndex: 0 },
    h(isLarge ? "table.large" : "table", { ariaLabel: "Confusion matrix" }, head, body),
  );
}

function classTable(classes) {
  const columns = [
    ["Class", (each) => String(each.label), "name"],
    ["Rows", (each) => count(each.support), "number"],
    ["Precision", (each) => percent(each.precision), "number"],
    ["Recall", (each) => percent(each.recall), "number"],
    ["F1", (each) => fixed(each.f1), "number.optional"],
  ];
  return table(columns, classes);
}
