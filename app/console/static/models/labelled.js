// The tabs that need a table with the true answers: evaluating a version, and retraining it.

import { datasetPicker } from "../datasets/picker.js";
import { startJob } from "../jobs/starting.js";
import { path } from "../parts/api.js";
import { choice } from "../parts/controls.js";
import { card, h } from "../parts/dom.js";
import { OptionsForm } from "../parts/form.js";

const columnChoices = (dataset) => dataset.columns.map(({ name }) => [name, name]);

export async function evaluateTab(model) {
  function evaluationForm(dataset) {
    const form = new OptionsForm();
    const fields = [
      form.add(
        "target",
        { title: "Column with the true answers" },
        choice(columnChoices(dataset), "Choose a column"),
      ),
      form.add("weight_column", { title: "Weight column" }, choice(columnChoices(dataset), "None")),
    ];
    form.set({ target: model.target });
    const start = (values) =>
      startJob(path`models/${model.ref}/evaluations`, { ...values, dataset_id: dataset.id });
    return form.build(h("div.fields.wide", fields), "Evaluate", start);
  }

  const picker = await datasetPicker(`It needs the model's columns, and ${model.target}`, evaluationForm);
  return card("Evaluate", "See how the model does on other rows whose answers are known.", picker);
}

export async function retrainTab(model) {
  function retrainingForm(dataset) {
    const change = h(
      "a.button",
      { href: path`#/datasets/${dataset.id}?like=${model.ref}` },
      "Change the settings first",
    );
    const start = () => startJob("jobs", { like: model.ref, dataset_id: dataset.id });
    return new OptionsForm().build(null, "Retrain", start, change);
  }

  const hint = `Train a new version of ${model.name} with the settings of this one. It answers only once you promote it.`;
  return card(
    "Retrain",
    hint,
    await datasetPicker(`It needs the model's columns, and ${model.target}`, retrainingForm),
  );
}
