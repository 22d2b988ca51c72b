// The first rows of a CSV of predictions, as a table to read.

import { h } from "../parts/dom.js";
import { alike, percent, probability, signed, words } from "../parts/format.js";
import { table } from "../parts/tables.js";

const ROWS = 10;
const BYTES = 200_000;
// A column for each of more classes would push the reasons out of sight.
const MOST_CLASSES = 4;

/** `kept` names the columns that were copied from the user's file. */
export async function preview(csv, kept = []) {
  const [names, ...lines] = records(await csv.slice(0, BYTES).text());
  const rows = lines.slice(0, ROWS).map((cells) => new Map(names.map((name, at) => [name, cells[at]])));
  const named = (pattern) => names.filter((name) => pattern.test(name) && !kept.includes(name));
  const [classes, reasons] = [named(/^probability_/), named(/^reason_\d+$/)];
  const amounts = (columns) => rows.flatMap((row) => columns.map((name) => Number(row.get(name))));
  const text = (title, name) => [title, (row) => row.get(name), "whole"];
  const chance = (title, nameIn) => [
    title,
    (row) => row.has(nameIn(row)) && probability(Number(row.get(nameIn(row)))),
    "number",
  ];

  function classColumns() {
    const chances =
      classes.length > MOST_CLASSES
        ? [chance("Its probability", (row) => `probability_${row.get("prediction")}`)]
        : classes.map((name) => chance(name.replace("probability_", "Probability of "), () => name));
    return [text("Prediction", "prediction"), ...chances];
  }

  function valueColumns() {
    const values = named(/^(prediction|lower|upper)$/);
    const show = alike(amounts(values));
    return values.map((name) => [words(name), (row) => show(Number(row.get(name))), "number"]);
  }

  const showChange = classes.length ? percent : alike(amounts(named(/^contribution_\d+$/)));
  function reasonColumn(name) {
    const change = (row) => signed(Number(row.get(name.replace("reason", "contribution"))), showChange);
    return [
      words(name),
      (row) => row.get(name) && [row.get(name), " ", h("span.muted", change(row))],
      "whole",
    ];
  }

  const columns = [
    ...names.filter((name) => kept.includes(name)).map((name) => text(name, name)),
    ...(classes.length ? classColumns() : valueColumns()),
    ...reasons.map(reasonColumn),
  ];
  const notes = [
    lines.length > ROWS && `These are the first ${ROWS} rows.`,
    classes.length > MOST_CLASSES &&
      `The download has a probability for each of the ${classes.length} classes.`,
  ];
  return [table(columns, rows), notes.some(Boolean) && h("p.muted", notes.filter(Boolean).join(" "))];
}

/** The whole records at the start of a CSV text, as the server writes it. */
function records(text) {
  const found = [[]];
  for (const [, quoted, plain, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^,"\r\n]*))(,|\r?\n)/gy)) {
    found.at(-1).push(plain ?? quoted.replaceAll('""', '"'));
    if (end !== ",") found.push([]);
  }
  return found.slice(0, -1);
}
