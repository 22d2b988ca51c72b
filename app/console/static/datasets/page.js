// One dataset: its columns, its first rows, and the forms that correct it and train on it.

import { get, getAll, path, send } from "../parts/api.js";
import { button, card, confirmed, h, heading } from "../parts/dom.js";
import { plural, shorten, time } from "../parts/format.js";
import { notices } from "../parts/notices.js";
import { table } from "../parts/tables.js";
import { columnsTable } from "./columns.js";
import { correctionCard } from "./correcting.js";
import { trainingForm } from "./training.js";
import { fileWarnings, forget } from "./uploading.js";

const PREVIEW_COLUMNS = 40;
const PREVIEW_ROWS = 8;
const MOST_NAMED_MODELS = 8;

/** `like` is a model whose settings fill the training form, `show` an option of that form to go to, and `correct`
 * one of the reading. */
export async function datasetPage(id, { like, show, correct }) {
  const dataset = await get(path`datasets/${id}`);
  const correction = await correctionCard(dataset);
  const columns = columnsTable(dataset, correction);
  const training = await trainingForm(dataset, columns, like);
  if (show) setTimeout(() => training.reveal(show));
  if (correct) setTimeout(() => correction.reveal(correct));

  const details = [
    plural(dataset.n_rows, "row"),
    plural(dataset.n_columns, "column"),
    time(dataset.created_at),
  ];
  return [
    heading(
      dataset.name,
      details.join(" · "),
      button("Correct the reading", correction.open),
      button("Delete", () => remove(dataset), "danger"),
    ),
    notices(fileWarnings(dataset), correction.mention),
    correction.element,
    h(
      "div.beside",
      card("Columns", "Ticked columns are the features that a model learns from.", columns.element),
      card("Train a model", null, training.element),
    ),
    card("First rows", null, preview(dataset)),
  ];
}

async function remove(dataset) {
  const refs = await getAll(path`datasets/${dataset.id}/models`);
  const named =
    refs.slice(0, MOST_NAMED_MODELS).join(", ") + (refs.length > MOST_NAMED_MODELS ? " and others" : "");
  const loss = refs.length
    ? `It trained ${named}. These models keep their figures and go on predicting. They lose their example rows, ` +
      "partial dependence and, in a rotation forest, a jungle or a blend with one, the reasons for a prediction."
    : "No model was trained on it.";
  if (!(await confirmed({ title: `Delete ${dataset.name}?`, verb: "Delete the dataset" }, h("p", loss))))
    return;
  await send("DELETE", path`datasets/${dataset.id}`);
  forget(dataset);
  location.replace("#/datasets");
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
