// Rows to try a model on: examples from its dataset, and the one that the user last tried.

import { getIfThere, path } from "../parts/api.js";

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
