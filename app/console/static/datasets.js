// Uploading a table, listing those stored, and one table's profile.

import { call, get, path, send } from "./api.js";
import {
  badge,
  button,
  card,
  collection,
  field,
  fill,
  h,
  heading,
  link,
  notices,
  select,
  slot,
  table,
} from "./dom.js";
import { bytes, count, number, percent, plural, shorten, time } from "./format.js";
import { trainForm } from "./training.js";

const PREVIEW_COLUMNS = 40;
const PREVIEW_ROWS = 8;
const REPEATED_OPTIONS = ["missing", "types", "skip_lines"];

export async function datasetsPage() {
  const columns = [
    ["Name", (dataset) => link(path`#/datasets/${dataset.id}`, dataset.name)],
    ["Rows", (dataset) => count(dataset.n_rows), "number"],
    ["Columns", (dataset) => count(dataset.n_columns), "number"],
    ["Size", (dataset) => bytes(dataset.size_bytes), "number.optional"],
    ["Uploaded", (dataset) => time(dataset.created_at), "optional"],
  ];
  return [
    heading("Datasets", "Upload a table, pick what to predict, and train a model on it."),
    uploader(),
    card("Stored tables", null, await collection("datasets", columns, "Nothing has been uploaded yet.")),
  ];
}

function uploader() {
  const guessed = (properties) => h("input", { placeholder: "Guessed", ...properties });
  const choice = (...values) => select([["", "Guessed"], ...values]);
  const options = [
    ["separator", "Separator", guessed()],
    ["encoding", "Encoding", guessed()],
    ["header_row", "Header row (0: none)", guessed({ type: "number", min: 0 })],
    ["sheet", "Sheet", guessed()],
    ["decimal", "Decimal mark", choice([".", "Point"], [",", "Comma"])],
    ["date_order", "Date order", choice(["dmy", "Day first"], ["mdy", "Month first"], ["ymd", "Year first"])],
    ["missing", "Markers for blanks", h("input", { placeholder: "-999; unknown" })],
    ["types", "Column types", h("input", { placeholder: "zip:categorical; …" })],
    ["skip_lines", "Lines to skip", h("input", { placeholder: "17; 240" })],
  ];
  const [outcome, load] = slot();

  function upload(file) {
    if (!file) return;
    const query = new URLSearchParams({ name: file.name });
    for (const [name, , control] of options) {
      const values = REPEATED_OPTIONS.includes(name)
        ? control.value.trim().split(/\s*;\s*/)
        : [control.value];
      for (const value of values.filter(Boolean)) query.append(name, value);
    }
    const bar = h("progress", { value: 0, ariaLabel: "Upload" });
    fill(outcome, h("p.muted", `Reading ${file.name}…`), bar);
    const onProgress = (share) => (share < 1 ? (bar.value = share) : bar.removeAttribute("value"));
    load(async () => {
      const dataset = await call("POST", `datasets?${query}`, { file, onProgress });
      if (outcome.isConnected) location.hash = path`#/datasets/${dataset.id}`;
    });
  }

  const input = h("input.unseen", { type: "file" });
  input.onchange = () => {
    upload(input.files[0]);
    input.value = ""; // so that the same file can be chosen again, with other options
  };
  const zone = h(
    "label.drop",
    input,
    h("strong", "Drop a file here, or choose one"),
    h("span.muted", "CSV, TSV, Excel, Parquet, Arrow or JSON, as it was exported"),
  );
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    zone.classList.remove("over");
    upload(event.dataTransfer.files[0]);
  };
  const fields = h(
    "div.fields",
    options.map(([, label, control]) => field(label, control)),
  );
  return h("section.card", zone, outcome, h("details", h("summary", "Reading options"), fields));
}

export async function datasetPage(id) {
  const dataset = await get(path`datasets/${id}`);
  const used = new Set(dataset.columns.filter((column) => !column.left_out).map((column) => column.name));
  async function remove() {
    if (!confirm(`Delete the dataset ${dataset.name}?`)) return;
    await send("DELETE", path`datasets/${id}`);
    location.hash = "#/datasets";
  }
  const details = [
    plural(dataset.n_rows, "row"),
    plural(dataset.n_columns, "column"),
    time(dataset.created_at),
  ];
  return [
    heading(dataset.name, details.join(" · "), button("Delete", remove, "danger")),
    notices(dataset.warnings),
    h(
      "div.beside",
      card("Columns", "Ticked columns are used for training.", profile(dataset, used)),
      card("Train a model", null, trainForm(dataset, used)),
    ),
    card("First rows", null, preview(dataset)),
  ];
}

function profile(dataset, used) {
  function name(column) {
    const tick = h("input", { type: "checkbox", checked: used.has(column.name) });
    tick.onchange = () => (tick.checked ? used.add(column.name) : used.delete(column.name));
    return [
      h("label.tick", tick, column.name),
      column.left_out && h("small.muted", `Left out: ${column.left_out}`),
    ];
  }
  const columns = [
    ["Column", name],
    ["Type", (column) => badge(column.type)],
    ["Blank", (column) => (column.missing ? percent(column.missing / dataset.n_rows) : "–"), "number"],
    ["Distinct", (column) => count(column.distinct), "number.optional"],
    ["Values", values, "muted.optional"],
  ];
  return table(columns, dataset.columns);
}

function values({ type, min, max, mean, top }) {
  if (min == null)
    return top
      .slice(0, 3)
      .map(({ value, count: rows }) => `${shorten(value, 18)} (${count(rows)})`)
      .join(", ");
  if (type === "datetime") return `${min.slice(0, 10)} to ${max.slice(0, 10)}`;
  return `${number(min)} to ${number(max)}, mean ${number(mean)}`;
}

function preview(dataset) {
  const columns = dataset.columns
    .slice(0, PREVIEW_COLUMNS)
    .map(({ name, type }, at) => [
      name,
      (row) => shorten(row[at] ?? "", 40),
      type === "numeric" ? "number" : "whole",
    ]);
  return [
    table(columns, dataset.preview.slice(0, PREVIEW_ROWS)),
    dataset.n_columns > PREVIEW_COLUMNS && h("p.muted", `The first ${PREVIEW_COLUMNS} columns are shown.`),
  ];
}
