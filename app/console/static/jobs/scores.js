// The result of predicting a file: its first rows, and the whole to download.

import { download, path, save, send } from "../parts/api.js";
import { button, card, h } from "../parts/dom.js";
import { plural } from "../parts/format.js";
import { preview } from "./preview.js";

// A preview needs the whole result fetched.
const MOST_ROWS_TO_PREVIEW = 100_000;

export const predictionsName = (source, format) => `${source.replace(/\.\w+$/, "")}-predictions.${format}`;

export async function scoresCard({ id, result, dataset, spec }) {
  const url = (format) => path`jobs/${id}/scores?format=${format}`;
  const saving = (text, format, kind) =>
    button(text, () => download(url(format), predictionsName(dataset?.name ?? "rows", format)), kind);
  const csv = result.n_rows <= MOST_ROWS_TO_PREVIEW && (await send("GET", url("csv"))).response;
  return card(
    "Predictions",
    `${plural(result.n_rows, "row")}, in the order of the file.`,
    h("div.actions", saving("Download CSV", "csv", "primary"), saving("Download Parquet", "parquet")),
    csv && (await preview(csv, spec.keep)),
  );
}

/** The same, for predictions that came straight from the model. */
export async function predictionsOf(file, csv, kept) {
  const saving = button("Download CSV", () => save(csv, predictionsName(file.name, "csv")), "primary");
  return [h("div.actions", saving), await preview(csv, kept)];
}
