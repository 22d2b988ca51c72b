// A model's versions side by side, and promoting one.

import { getIfThere, path, send } from "./api.js";
import { chart } from "./charts.js";
import { badge, button, card, collection, h, link, refresh, slot, table } from "./dom.js";
import { bytes, count, fixed, modelError, number, percent, shorten, time, words } from "./format.js";
import { errorCurve } from "./overview.js";

const MEASURES = [
  ["Accuracy", "accuracy", percent],
  ["AUC", "auc", fixed],
  ["Log loss", "log_loss", fixed],
  ["R²", "r2", fixed],
  ["RMSE", "rmse", number],
  ["MAE", "mae", number],
  ["Measured by", "method", words],
];

export async function versionsTab(model) {
  const chosen = new Map([[model.version, model]]);
  // At first this version stands beside the default, or else beside the newest other one.
  const serving = await getIfThere(path`models/${model.name}`);
  if (serving) chosen.set(serving.version, serving);
  let isFirstView = true;
  const [comparison, load] = slot();
  const compare = () =>
    load(() => compared([...chosen.values()].sort((one, other) => one.version - other.version)));

  function tick(version) {
    if (isFirstView && chosen.size < 2) chosen.set(version.version, version);
    const box = h("input", {
      type: "checkbox",
      checked: chosen.has(version.version),
      ariaLabel: `Compare ${version.ref}`,
    });
    box.onchange = () => {
      if (box.checked) chosen.set(version.version, version);
      else chosen.delete(version.version);
      compare();
    };
    return h(
      "span.tick",
      box,
      link(path`#/models/${version.ref}`, `v${version.version}`),
      version.aliases.map((alias) => badge(alias, "alias")),
    );
  }

  async function promote({ version, ref }) {
    if (!confirm(`Make ${ref} the default? Calls to ${model.name} will be answered by it.`)) return;
    await send("PUT", path`models/${model.name}/aliases/default`, { json: { version } });
    refresh();
  }

  const columns = [
    ["Version", tick],
    ["Algorithm", (version) => words(version.algorithm), "optional"],
    ["Error", modelError, "number"],
    ["Size", (version) => bytes(version.size_bytes), "number.optional"],
    ["Created", (version) => time(version.created_at), "optional"],
    [
      "",
      (version) => !version.aliases.includes("default") && button("Promote", () => promote(version), "small"),
      "number",
    ],
  ];
  const list = await collection(path`models/${model.name}/versions`, columns);
  isFirstView = false;
  compare();
  return [card("Versions", "Tick those to compare. Promoting one makes it the default.", list), comparison];
}

async function compared(versions) {
  if (!versions.length) return null;
  const metrics = await Promise.all(versions.map(({ ref }) => getIfThere(path`models/${ref}/metrics`)));
  const settings = (name) =>
    versions.map(({ params: { [name]: value } }) =>
      typeof value === "object" && value ? JSON.stringify(value) : String(value ?? "–"),
    );
  const differs = (name) => new Set(settings(name)).size > 1;
  const paramNames = [...new Set(versions.flatMap(({ params }) => Object.keys(params)))].filter(differs);
  const rows = [
    ["Algorithm", ...versions.map(({ algorithm }) => words(algorithm))],
    ["Predicts", ...versions.map(({ target }) => target)],
    ...MEASURES.filter(([, key]) => metrics.some((each) => each?.[key] != null)).map(([title, key, show]) => [
      title,
      ...metrics.map((each) => (each?.[key] == null ? "–" : show(each[key]))),
    ]),
    ["Nodes", ...versions.map(({ n_nodes }) => count(n_nodes))],
    ...paramNames.map((name) => [name, ...settings(name)]),
  ];
  const columns = [
    ["", (row) => row[0], "muted.whole"],
    ...versions.map(({ version }, at) => [
      `v${version}`,
      (row) => shorten(row[at + 1], 28),
      "number.wrapping",
    ]),
  ];
  const curves = metrics.flatMap((each, at) =>
    each?.curve.length && each.task === versions[0].task
      ? [{ ...errorCurve(each), name: `v${versions[at].version}` }]
      : [],
  );
  const traces = curves.map(({ trace, name }) => ({ ...trace, name }));
  return h(
    "div.grid.top",
    card("Side by side", "Only the parameters that differ are listed.", table(columns, rows)),
    curves.length > 0 &&
      card(
        "Error by members",
        null,
        chart("Error by members", traces, { ...curves[0].axes, showlegend: true }),
      ),
  );
}
