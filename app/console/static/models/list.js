// The list of models. Each is shown by the version that answers for its name.

import { call, get, path } from "../parts/api.js";
import { badge, button, confirmed, field, h, heading, link } from "../parts/dom.js";
import { time } from "../parts/format.js";
import { collection } from "../parts/tables.js";
import { algorithmName, modelError } from "../parts/terms.js";

const COLUMNS = [
  [
    "Name",
    (model) =>
      link(path`#/models/${model.name}:${model.aliases.default ?? model.latest_version}`, model.name),
    "name",
  ],
  ["Predicts", (model) => model.shown.target, "name"],
  ["Algorithm", (model) => algorithmName(model.shown.algorithm), "optional"],
  ["Error", (model) => modelError(model.shown), "number"],
  ["Versions", (model) => model.n_versions, "number.optional"],
  [
    "Aliases",
    (model) =>
      Object.entries(model.aliases).map(([alias, version]) => badge(`${alias}: v${version}`, "alias")),
    "optional",
  ],
  ["Last trained", (model) => time(model.created_at), "optional"],
];

export async function modelsPage() {
  const empty = ["There is no model yet. ", link("#/datasets", "Upload a table"), " to train one."];
  const [list] = await collection("models", COLUMNS, empty, (models) =>
    Promise.all(models.map(withAnsweringVersion)),
  );
  return [
    heading(
      "Models",
      "Each name keeps its versions. The figures are those of the version that answers.",
      button("Add a model file", addFile),
    ),
    h("section.card", list),
  ];
}

async function withAnsweringVersion(model) {
  const isLatest = (model.aliases.default ?? model.latest_version) === model.latest_version;
  return { ...model, shown: isLatest ? model : await get(path`models/${model.name}`) };
}

async function addFile() {
  const file = h("input", { type: "file", required: true });
  const name = h("input", { required: true });
  file.onchange = () => (name.value ||= file.files[0]?.name.replace(/(-\d+)?\.model$/, "") ?? "");
  const note = h("p.muted", "Under an existing name, it becomes that model's next version.");
  const question = { title: "Add a model file", verb: "Add it", kind: "primary" };
  if (!(await confirmed(question, field("File", file), field("Model name", name), note))) return;
  const added = await call("POST", path`models/${name.value.trim()}/versions`, { file: file.files[0] });
  location.hash = path`#/models/${added.ref}`;
}
