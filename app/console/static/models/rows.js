// Rows to try a model on: examples from its dataset, and the one that the user last tried.

import { getIfThere, path } from "../parts/api.js";
import { h } from "../parts/dom.js";

/** By model name, so that it can be tried on another version or followed through a tree. */
export const lastTried = new Map();

/** The first rows of the model's dataset, each as a Map from column to value. None if it cannot be read. */
export async function examples(model) {
  const dataset = model.dataset_id && (await getIfThere(path`datasets/${model.dataset_id}`));
  return (dataset?.preview ?? []).map(
    (cells) => new Map(dataset.columns.map(({ name }, at) => [name, cells[at]])),
  );
}

export function asBody(model, row) {
  const columns = model.schema.columns.map(({ name }) => name);
  return { columns, data: [columns.map((name) => row.get(name) ?? null)] };
}

/** Catches the refusal of a call that needs typical rows, which come from the model's dataset. */
export function withoutTrainingRows(error) {
  if (error.field !== "dataset_id") throw error;
  return h("p.empty", "This needs the dataset that trained the model, which is not on this server.");
}
