// Versions side by side, each with its own figures.

import { methodName } from "../metrics/report.js";
import { getIfThere, path } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { count, fixed, number, percent, setting, words } from "../parts/format.js";
import { trainingLabels } from "../parts/openapi.js";
import { table } from "../parts/tables.js";

const MEASURES = [
  ["Accuracy", "accuracy", percent],
  ["AUC", "auc", fixed],
  ["Log loss", "log_loss", fixed],
  ["R²", "r2", fixed],
  ["RMSE", "rmse", number],
  ["MAE", "mae", number],
  ["Measured by", "method", methodName],
];

export async function sideBySideTable(versions) {
  if (!versions.length) return h("p.empty", "No version is ticked.");
  const metrics = await Promise.all(versions.map(({ ref }) => getIfThere(path`models/${ref}/metrics`)));
  const label = await trainingLabels();
  const settings = (name) => versions.map(({ params }) => setting(params[name]));
  const differing = [...new Set(versions.flatMap(({ params }) => Object.keys(params)))].filter(
    (name) => new Set(settings(name)).size > 1,
  );
  const measured = MEASURES.filter(([, key]) => metrics.some((each) => each?.[key] != null));
  const rows = [
    ["Algorithm", ...versions.map(({ algorithm }) => words(algorithm))],
    ["Predicts", ...versions.map(({ target }) => target)],
    ...measured.map(([title, key, show]) => [
      title,
      ...metrics.map((each) => (each?.[key] == null ? "–" : show(each[key]))),
    ]),
    ["Nodes", ...versions.map(({ n_nodes }) => count(n_nodes))],
    ...differing.map((name) => [label(name) ?? words(name), ...settings(name)]),
  ];
  const columns = versions.map(({ version }, at) => [`v${version}`, (row) => row[at + 1], "number.wrapping"]);
  return table([["", (row) => row[0], "muted"], ...columns], rows);
}
