// Uploading tables, and the list of those stored.

import { path } from "../parts/api.js";
import { announce, card, failure, h, heading, link } from "../parts/dom.js";
import { bytes, count, time } from "../parts/format.js";
import { collection } from "../parts/tables.js";
import { dropZone, readingForm, upload } from "./uploading.js";

const COLUMNS = [
  ["Name", (dataset) => link(path`#/datasets/${dataset.id}`, dataset.name), "name"],
  ["Rows", (dataset) => count(dataset.n_rows), "number"],
  ["Columns", (dataset) => count(dataset.n_columns), "number"],
  ["Size", (dataset) => bytes(dataset.size_bytes), "number.optional"],
  ["Uploaded", (dataset) => time(dataset.created_at), "optional"],
];

export async function datasetsPage() {
  const [[list, updateList], [options, fields]] = await Promise.all([
    collection("datasets", COLUMNS, "Nothing has been uploaded yet."),
    readingForm(),
  ]);
  const uploads = h("div.slot");

  // A lone file opens once it is stored. Several stay listed, so that no outcome is missed.
  function onStored(dataset) {
    if (uploads.children.length === 1) location.hash = path`#/datasets/${dataset.id}`;
    else updateList();
  }

  function onFiles(files) {
    try {
      uploads.append(...files.map((file) => upload(file, options.values(), onStored)));
    } catch (error) {
      options.reveal(error.field);
      announce(failure(error));
    }
  }

  const zone = dropZone("CSV, TSV, Excel, Parquet, Arrow or JSON, as it was exported", onFiles, {
    multiple: true,
  });
  return [
    heading("Datasets", "Upload a table, pick what to predict, and train a model on it."),
    h("section.card", zone, uploads, h("details", h("summary", "Reading options"), fields)),
    card("Stored tables", null, list),
  ];
}
