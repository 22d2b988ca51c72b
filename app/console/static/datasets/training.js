// The form that starts a training job. Its algorithms, parameters and options all come from the API's schema.

import { startJob } from "../jobs/starting.js";
import { getAll, path } from "../parts/api.js";
import { loadLibrary } from "../parts/charts.js";
import { choice, controlFor } from "../parts/controls.js";
import { fill, h, link } from "../parts/dom.js";
import { OptionsForm } from "../parts/form.js";
import { words } from "../parts/format.js";
import { alternatives, bodyOptions, constants } from "../parts/openapi.js";
import { describeDataset } from "./picker.js";
import { fromRequest, parseSettings, settingsOf, toRequest } from "./requests.js";

// The page itself stands for these, or they have their own place in the form.
const NOT_AMONG_OPTIONS = [
  "dataset_id",
  "like",
  "target",
  "model",
  "algorithm",
  "params",
  "search",
  "features",
  "exclude",
];

export async function trainingForm(dataset, columns, like) {
  const [options, datasets, models] = await Promise.all([
    bodyOptions("/jobs"),
    getAll("datasets"),
    getAll("models"),
  ]);
  const form = new OptionsForm();
  const columnChoices = dataset.columns.map(({ name }) => [name, name]);
  const classes = h("datalist", { id: "classes" });

  function controlOf(name, schema) {
    const none = constants(schema).includes(false) ? [[false, "None"]] : [];
    if (name.endsWith("_column")) return choice([...none, ...columnChoices], "Default");
    if (name.endsWith("_dataset_id")) {
      return choice(
        datasets.filter(({ id }) => id !== dataset.id).map((each) => [each.id, describeDataset(each)]),
        "None",
      );
    }
    if (!name.endsWith("_class")) return controlFor(schema);
    const label = controlFor({ type: "string" });
    label.element.setAttribute("list", classes.id);
    return label;
  }

  const target = form.add("target", { title: "Column to predict" }, choice(columnChoices, "Choose a column"));
  const parameters = h("div.stack");
  const algorithm = algorithmChoice(options, form, parameters);
  form.adopt("algorithm", "Algorithm", algorithm);
  form.adopt("features", "Columns", columns);
  const name = controlFor({ type: "string" }, { unset: "" });
  const nameField = form.add("model", { title: "Model name" }, name);
  const nameNote = h("div.slot");
  const others = Object.entries(options)
    .filter(([option]) => !NOT_AMONG_OPTIONS.includes(option))
    .map(([option, schema]) =>
      form.add(option, { ...schema, title: schema.title?.replace(/ Id$/, "") }, controlOf(option, schema)),
    );

  function describeChoices() {
    const column = dataset.columns.find((each) => each.name === form.get("target"));
    fill(
      classes,
      column?.top.map(({ value }) => new Option(value)),
    );
    name.element.placeholder = column ? suggestedName(dataset, column) : "";
    const existing = models.find((model) => model.name === (name.get() ?? name.element.placeholder));
    fill(
      nameNote,
      existing &&
        h(
          "p.notice",
          versionNote(existing, form.get("promote")),
          " ",
          !like && link(path`#/datasets/${dataset.id}?like=${existing.name}`, "Use its settings"),
        ),
    );
  }

  async function train(values) {
    if (!values.target) throw Object.assign(new Error("Choose the column to predict."), { field: "target" });
    sessionStorage.setItem(`training ${dataset.id}`, JSON.stringify(values));
    await startJob("jobs", toRequest({ model: name.element.placeholder, ...values }, dataset, options));
    loadLibrary(); // while the model trains
  }

  const content = [
    target,
    algorithm.element,
    nameField,
    nameNote,
    h("details", h("summary", "Parameters"), parameters),
    h("details", h("summary", "More options"), h("div.stack", others, classes)),
  ];
  form.build(content, "Train", train).oninput = describeChoices;

  const draft = like
    ? fromRequest(await settingsOf(like), dataset)
    : parseSettings(sessionStorage.getItem(`training ${dataset.id}`));
  // The algorithm comes first, since it decides which parameters there are.
  form.set({ algorithm: options.algorithm.default, ...(draft?.algorithm && { algorithm: draft.algorithm }) });
  form.set(draft ?? {});
  describeChoices();
  return form;
}

/** Radio buttons for the algorithms. The chosen one's parameters are put in `place`, and added to `form`. */
function algorithmChoice(options, form, place) {
  const learnerOf = (algorithm) =>
    alternatives(options.params).find(({ title }) => title?.toLowerCase() === algorithm.replaceAll("_", ""));
  const radios = new Map();
  let shown = {};
  let chosen;

  function set(algorithm) {
    if (algorithm === chosen || !radios.has(algorithm)) return;
    chosen = algorithm;
    radios.get(algorithm).checked = true;
    Object.keys(shown).forEach((name) => form.remove(name));
    shown = learnerOf(algorithm)?.properties ?? {};
    const fields = Object.entries(shown).map(([name, schema]) =>
      form.add(name, schema, controlFor(schema, { several: true })),
    );
    const hint = fields.length
      ? "To search for the best of several numbers, list them: 4, 8, 16."
      : "This algorithm sets its own.";
    fill(place, h("p.muted", hint), fields);
  }

  const choices = [...new Set([options.algorithm.default, ...constants(options.algorithm)])].map(
    (algorithm) => {
      radios.set(algorithm, h("input", { type: "radio", name: "algorithm", onchange: () => set(algorithm) }));
      const hint =
        learnerOf(algorithm)?.description.split(/(?<=\.)\s/)[0] ?? "Tries several algorithms for you.";
      return h(
        "label.choice",
        { title: hint },
        radios.get(algorithm),
        h("span", words(algorithm), h("small.muted", hint)),
      );
    },
  );
  return { element: h("fieldset", h("legend", "Algorithm"), choices), get: () => chosen, set };
}

function suggestedName(dataset, target) {
  const text = `${dataset.name.replace(/\.\w+( \(corrected\))*$/, "")} ${target.name}`;
  return (
    text
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? ["model"]
  )
    .join("-")
    .slice(0, 64);
}

function versionNote({ name, target, aliases }, promote) {
  const answering = promote
    ? " It will answer in place of the present one."
    : aliases.default
      ? ` Version ${aliases.default} goes on answering until you promote the new one.`
      : "";
  return `This adds a version to the existing model ${name}, which predicts ${target}.${answering}`;
}
