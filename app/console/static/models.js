// The list of models, and the frame of one model's page.

import { download, get, path } from "./api.js";
import { badge, button, collection, h, heading, link } from "./dom.js";
import { bytes, modelError, plural, time, words } from "./format.js";
import { overviewTab } from "./overview.js";
import { structureTab } from "./structure.js";
import { trialTab } from "./trial.js";
import { versionsTab } from "./versions.js";

const TABS = [
  ["overview", "Overview", overviewTab],
  ["try", "Try a row", trialTab],
  ["structure", "Structure", structureTab],
  ["versions", "Versions", versionsTab],
];

export async function modelsPage() {
  const aliases = (model) =>
    Object.entries(model.aliases).map(([alias, version]) => badge(`${alias}: ${version}`, "alias"));
  const columns = [
    ["Name", (model) => link(path`#/models/${model.name}:${model.latest_version}`, model.name)],
    ["Predicts", (model) => model.target],
    ["Algorithm", (model) => words(model.algorithm), "optional"],
    ["Latest error", modelError, "number"],
    ["Versions", (model) => model.n_versions, "number.optional"],
    ["Aliases", aliases, "optional"],
    ["Created", (model) => time(model.created_at), "optional"],
  ];
  const empty = ["There is no model yet. ", link("#/datasets", "Upload a table"), " to train one."];
  return [
    heading("Models", "Each name keeps its versions. An alias says which one answers."),
    h("section.card", await collection("models", columns, empty)),
  ];
}

export async function modelPage(ref, chosen) {
  const model = await get(path`models/${ref}`);
  const [current, , buildTab] = TABS.find(([name]) => name === chosen) ?? TABS[0];
  const tabs = TABS.map(([name, text]) =>
    h(
      "a",
      { href: path`#/models/${model.ref}/${name}`, ariaCurrent: name === current ? "page" : null },
      text,
    ),
  );
  const details = [
    `${words(model.algorithm)} for ${model.target}`,
    plural(model.n_members, "member"),
    plural(model.n_nodes, "node"),
    bytes(model.size_bytes),
  ];
  const save = (text, route, suffix) =>
    button(text, () =>
      download(path`models/${model.ref}/${route}`, `${model.name}-${model.version}.${suffix}`),
    );
  return [
    heading(
      model.ref,
      [details.join(" · "), " ", model.aliases.map((alias) => badge(alias, "alias"))],
      save("Download model", "file", "model"),
      save("Export ONNX", "onnx", "onnx"),
    ),
    h("nav.tabs", { ariaLabel: "Model" }, tabs),
    await buildTab(model),
  ];
}
