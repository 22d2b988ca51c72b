// The form that starts a training job.

import { call, path } from "./api.js";
import { loadLibrary } from "./charts.js";
import { field, h, select, slot } from "./dom.js";

const ALGORITHMS = [
  ["random_forest", "Random forest", "Fast, and good on most tables."],
  ["rotation_forest", "Rotation forest", "Often the best on numeric columns."],
  ["decision_jungle", "Decision jungle", "Shared nodes make small models."],
  ["decision_tree", "Decision tree", "One tree that you can read."],
  ["auto", "Auto", "Tries several and keeps the best."],
];

export function trainForm(dataset, used) {
  const names = dataset.columns.map((column) => column.name);
  const columnChoice = (none) => select([["", none], ...names.map((name) => [name, name])]);
  const whole = (min, placeholder) => h("input", { type: "number", min, placeholder });
  const target = columnChoice("Choose a column");
  target.required = true;
  const model = h("input", { placeholder: "Chosen for you" });
  const task = select([
    ["", "Inferred"],
    ["classification", "Classification"],
    ["regression", "Regression"],
  ]);
  const [weights, groups] = [columnChoice("None"), columnChoice("None")];
  const params = {
    n_estimators: whole(1, "Default"),
    max_depth: whole(1, "Default"),
    min_samples_leaf: whole(1, "Default"),
  };
  const seed = whole(0, "Random");
  const submit = h("button.primary", "Train");
  const [outcome, load] = slot();
  const algorithms = ALGORITHMS.map(([value, title, hint], at) =>
    h(
      "label.choice",
      h("input", { type: "radio", name: "algorithm", value, checked: at === 0 }),
      h("span", title, h("small.muted", hint)),
    ),
  );
  const form = h(
    "form.stack",
    field("Column to predict", target),
    h("fieldset", h("legend", "Algorithm"), algorithms),
    field("Model name", model),
    h(
      "details",
      h("summary", "More options"),
      h(
        "div.fields",
        field("Task", task),
        field("Members", params.n_estimators),
        field("Greatest depth", params.max_depth),
        field("Least rows a leaf", params.min_samples_leaf),
        field("Weight column", weights),
        field("Group column", groups),
        field("Seed", seed),
      ),
    ),
    outcome,
    submit,
  );

  form.onchange = () => {
    const algorithm = form.elements.algorithm.value;
    for (const input of Object.values(params)) input.disabled = algorithm === "auto";
    params.n_estimators.disabled ||= algorithm === "decision_tree";
  };

  function request() {
    const hasRole = (name) => [target.value, weights.value, groups.value].includes(name);
    const untouched = dataset.columns.every(
      ({ name, left_out }) => hasRole(name) || used.has(name) === !left_out,
    );
    const given = Object.entries(params).filter(([, input]) => input.value && !input.disabled);
    return {
      dataset_id: dataset.id,
      target: target.value,
      algorithm: form.elements.algorithm.value,
      model: model.value.trim() || undefined,
      task: task.value || undefined,
      weight_column: weights.value || undefined,
      group_column: groups.value || undefined,
      seed: seed.value ? seed.valueAsNumber : undefined,
      features: untouched ? undefined : names.filter((name) => used.has(name) && !hasRole(name)),
      params: given.length
        ? Object.fromEntries(given.map(([name, input]) => [name, input.valueAsNumber]))
        : undefined,
    };
  }

  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    await load(async () => {
      const job = await call("POST", "jobs", { json: request() });
      location.hash = path`#/jobs/${job.id}/follow`;
      loadLibrary(); // while the model trains
    });
    submit.disabled = false;
  };
  return form;
}
