// Predicting every row of a file or of a stored dataset.

import { datasetPicker } from "../datasets/picker.js";
import { dropZone } from "../datasets/uploading.js";
import { predictionsOf } from "../jobs/scores.js";
import { startJob } from "../jobs/starting.js";
import { path, query, send } from "../parts/api.js";
import { choice } from "../parts/controls.js";
import { card, fill, h } from "../parts/dom.js";
import { OptionsForm } from "../parts/form.js";
import { notices } from "../parts/notices.js";
import { bodyOptions, queryOptions } from "../parts/openapi.js";

const REASONS = [1, 3, 5];
const INTERVALS = [0.5, 0.8, 0.9, 0.95, 0.99];

export async function predictTab(model, { threshold }) {
  const options = await bodyOptions("/models/{ref}/scores");
  const given = { threshold: threshold && Number(threshold) };

  function scoringForm(dataset) {
    const form = new OptionsForm();
    const unused = dataset.columns.filter(
      ({ name }) => !model.schema.columns.some((column) => column.name === name),
    );
    const reasons = choice(
      REASONS.map((most) => [most, `The ${most} strongest`]),
      "None",
    );
    const fields = [
      form.add(
        "keep",
        { title: "Columns to keep", description: "Such as an id. They are copied beside the predictions." },
        ticks(dataset, unused),
      ),
      form.add(
        "explain",
        { title: "Reasons", description: "The columns that moved each row's prediction most." },
        reasons,
      ),
      answerOption(model, form, options),
    ];
    form.set(given);
    const start = (values) =>
      startJob(path`models/${model.ref}/scores`, { ...values, dataset_id: dataset.id });
    return form.build(h("div.fields.wide", fields), "Predict", start);
  }

  const hint = "It needs the columns that the model was trained on";
  const content = await datasetPicker(hint, scoringForm).catch((error) =>
    error.status === 403 ? directForm(model, hint, given) : Promise.reject(error),
  );
  return card("Predict a file", "Every row gets a prediction, in a file to download.", content);
}

/** The one option that suits the model's answers, if there is one. */
function answerOption({ classes, positive_class }, form, options) {
  if (!classes) {
    const levels = choice(
      INTERVALS.map((share) => [share, `${100 * share}%`]),
      "None",
    );
    const description = "Adds a lower and an upper bound, which hold this share of true values.";
    return form.add("interval", { ...options.interval, description }, levels);
  }
  const description = `Answer ${positive_class} from this probability up, in place of the model's own threshold.`;
  return classes.length === 2 && form.add("threshold", { ...options.threshold, description });
}

/** Tick boxes for a dataset's columns, the `unused` ones first. Those that look like ids start ticked. */
function ticks(dataset, unused) {
  const isId = (column) =>
    unused.includes(column) && column.distinct === dataset.n_rows && /id$/i.test(column.name);
  const boxes = [...new Set([...unused, ...dataset.columns])].map((column) =>
    h("input", { type: "checkbox", value: column.name, checked: isId(column) }),
  );
  return {
    element: h(
      "div.ticks",
      boxes.map((box) => h("label.tick", box, box.value)),
    ),
    get: () => boxes.filter((box) => box.checked).map((box) => box.value),
  };
}

/** A key that may only predict cannot store a dataset, so its file goes straight to the model. */
async function directForm(model, hint, given) {
  const options = await queryOptions("/models/{ref}/predict");
  const form = new OptionsForm();
  const outcome = h("div.slot");
  let file;
  const keep = { ...options.keep, title: "Columns to keep" };
  const fields = [form.add("keep", keep), answerOption(model, form, options)];
  const uploadOptions = await queryOptions("/datasets");
  const reading = Object.entries(options)
    .filter(([name]) => name in uploadOptions)
    .map(([name, schema]) => form.add(name, schema));
  const content = [
    h("div.fields.wide", fields),
    h("details", h("summary", "Reading options"), h("div.fields.wide", reading)),
  ];
  form.set(given);

  async function predict(values) {
    fill(outcome);
    if (!file) throw new Error("Choose a file first.");
    const reply = await send("POST", `${path`models/${model.ref}/predict`}?${query(values)}`, {
      file,
      accept: "text/csv",
    });
    const warnings = JSON.parse(reply.getResponseHeader("Treeserve-Warnings"));
    fill(
      outcome,
      h("h3", file.name),
      notices(warnings),
      await predictionsOf(file, reply.response, values.keep),
    );
  }

  const zone = dropZone(hint, (files) => {
    [file] = files;
    form.element.requestSubmit();
  });
  return [zone, form.build(content, "Predict", predict), outcome];
}
