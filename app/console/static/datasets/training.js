// The form that starts a training job. Its algorithms, parameters and options all come from the API's schema.

import { startJob } from "../jobs/starting.js";
import { ApiError, getAll } from "../parts/api.js";
import { loadLibrary } from "../parts/charts.js";
import { choice, controlFor } from "../parts/controls.js";
import { fill, h } from "../parts/dom.js";
import { OptionsForm } from "../parts/form.js";
import { bodyOptions, constants } from "../parts/openapi.js";
import { algorithmChoice } from "./algorithms.js";
import { existingModelNotice, suggestedName } from "./naming.js";
import { describeDataset } from "./picker.js";
import { fromRequest, parseSettings, settingsOf, toRequest } from "./requests.js";

// The page itself stands for these, or they have their own place in the form.
const NOT_AMONG_OPTIONS = "dataset_id like target model algorithm params search features exclude".split(" ");

/** `columns` is the control that ticks the features, and `like` a model whose settings fill the form. */
export async function trainingForm(dataset, columns, like) {
  const [options, datasets, models] = await Promise.all([
    bodyOptions("/jobs"),
    getAll("datasets"),
    getAll("models"),
  ]);
  const form = new OptionsForm();
  const columnChoices = dataset.columns.map(({ name }) => [name, name]);
  const datasetChoices = datasets
    .filter(({ id }) => id !== dataset.id)
    .map((each) => [each.id, describeDataset(each)]);
  const classes = h("datalist", { id: "classes" });

  // A schema says only that these are texts. Their names say what they are to be chosen from.
  function controlOf(name, schema) {
    const none = constants(schema).includes(false) ? [[false, "None"]] : [];
    if (name.endsWith("_column")) return choice([...none, ...columnChoices], "Default");
    if (name.endsWith("_dataset_id")) return choice(datasetChoices, "None");
    if (!name.endsWith("_class")) return controlFor(schema, { several: !(name in options) });
    const label = controlFor({ type: "string" });
    label.element.setAttribute("list", classes.id);
    return label;
  }

  const algorithm = algorithmChoice(options, form, controlOf);
  const name = controlFor({ type: "string" }, { unset: "" });
  const nameNotice = h("div.slot");
  const others = Object.entries(options).filter(([option]) => !NOT_AMONG_OPTIONS.includes(option));
  form.adopt("algorithm", "Algorithm", algorithm);
  form.adopt("features", "Columns", columns);
  const content = [
    form.add("target", { title: "Column to predict" }, choice(columnChoices, "Choose a column")),
    algorithm.element,
    form.add("model", { title: "Model name" }, name),
    nameNotice,
    h("details", h("summary", "Parameters"), algorithm.parameters),
    h(
      "details",
      h("summary", "More options"),
      h(
        "div.stack",
        others.map(([option, schema]) => form.add(option, schema, controlOf(option, schema))),
      ),
    ),
    classes,
  ];
  const modelName = () => name.get() ?? name.element.placeholder;

  function followChoices() {
    const target = dataset.columns.find((column) => column.name === form.get("target"));
    classes.replaceChildren(...(target?.top ?? []).map(({ value }) => new Option(value)));
    name.element.placeholder = target ? suggestedName(dataset, target.name) : "";
    const existing = models.find((model) => model.name === modelName());
    fill(nameNotice, existing && existingModelNotice(existing, dataset, form.get("promote")));
  }

  async function train(values) {
    if (!values.target) throw new ApiError(422, "Choose the column to predict.", "target");
    history.replaceState(JSON.stringify(values), ""); // for the Back button
    await startJob("jobs", toRequest({ ...values, model: modelName() }, dataset, options));
    loadLibrary(); // while the model trains
  }

  const given = parseSettings(history.state) ?? (like ? fromRequest(await settingsOf(like), dataset) : {});
  // The algorithm is set first, since it decides which parameters there are.
  algorithm.set(given.algorithm ?? options.algorithm.default);
  form.set(given);
  followChoices();
  form.build(content, "Train", train).oninput = followChoices;
  return form;
}
