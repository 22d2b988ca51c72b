// Versions side by side, each with its own figures.

import { methodName } from "../metrics/report.js";
import { getIfThere, path } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { count, setting, words } from "../parts/format.js";
import { trainingLabels } from "../parts/openapi.js";
import { table } from "../parts/tables.js";
import { algorithmName, makeUp, metricFormat, metricName } from "../parts/terms.js";

const MEASURES = [
  ...["accuracy", "auc", "log_loss", "r2", "rmse", "mae"].map((key) => [
    metricName(key),
    key,
    metricFormat(key),
  ]),
  ["Measured by", "method", methodName],
];
const IN_MAKE_UP = ["averaged", "n_estimators", "n_bags"];

export async function sideBySideTable(versions) {
  if (!versions.length) return h("p.empty", "No version is ticked.");
  const metrics = await Promise.all(versions.map(({ ref }) => getIfThere(path`models/${ref}/metrics`)));
  const label = await trainingLabels();
  const settings = (name) => versions.map(({ params }) => setting(params[name]));
  const differing = [...new Set(versions.flatMap(({ params }) => Object.keys(params)))].filter(
    (name) => !IN_MAKE_UP.includes(name) && new Set(settings(name)).size > 1,
  );
  const measured = MEASURES.filter(([, key]) => metrics.some((each) => each?.[key] != null));
  const rows = [
    ["Algorithm", ...versions.map(({ algorithm }) => algorithmName(algorithm))],
    ["Predicts", ...versions.map(({ target }) => target)],
    ...measured.map(([title, key, show]) => [
      title,
      ...metrics.map((each) => (each?.[key] == null ? "–" : show(each[key]))),
    ]),
    ["Made of", ...versions.map(makeUp)],
    ["Nodes", ...versions.map(({ n_nodes }) => count(n_nodes))],
    ...differing.map((name) => [label(name) ?? words(name), ...settings(name)]),
  ];
  const columns = versions.map(({ version }, at) => [`v${version}`, (row) => row[at + 1], "number.wrapping"]);
  return table([["", (row) => row[0], "muted"], ...columns], rows);
}
