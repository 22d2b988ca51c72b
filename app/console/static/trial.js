// A form for one row: its prediction, and each column's part in it.

import { call, getIfThere, path } from "./api.js";
import { PALETTE, barChart, loadLibrary } from "./charts.js";
import { card, field, fill, h, meter, notices, select, slot } from "./dom.js";
import { count, number, percent } from "./format.js";

const MOST_FIELDS = 60;
const MOST_LISTED_LEVELS = 200;
const TOP_CLASSES = 5;
const TOP_CONTRIBUTIONS = 10;

export async function trialTab(model) {
  loadLibrary();
  const { columns } = model.schema;
  const [dataset, shown] = await Promise.all([
    model.dataset_id && getIfThere(path`datasets/${model.dataset_id}`),
    columnsToShow(model),
  ]);
  const controls = new Map(shown.map((column) => [column.name, control(column)]));
  let example = new Map();
  let examples = 0;

  function useExample() {
    const cells = dataset.preview[examples++ % dataset.preview.length];
    example = new Map(dataset.columns.map(({ name }, at) => [name, cells[at]]));
    for (const [name, input] of controls) {
      const value = example.get(name);
      // A numeric column may have been stored as true and false.
      input.value = value == null ? "" : input.type === "number" ? Number(value) : value;
    }
  }

  function valueOf({ name, type }) {
    const input = controls.get(name);
    if (!input) return example.get(name) ?? null;
    // A number goes as a number: as text it would be read with the training file's decimal mark.
    return input.value === "" ? null : type === "numeric" ? input.valueAsNumber : input.value;
  }

  const [answer, loadAnswer] = slot();
  const [reasons, loadReasons] = slot();
  answer.role = "status";
  fill(answer, h("p.empty", "Fill in the row, then press Predict."));
  function predict() {
    const row = new Map(columns.map((column) => [column.name, valueOf(column)]));
    const json = { columns: [...row.keys()], data: [[...row.values()]] };
    const predicted = call("POST", path`models/${model.ref}/predict`, { json });
    loadAnswer(async () => prediction(model, await predicted)).then(() =>
      answer.scrollIntoView({ block: "nearest" }),
    );
    loadReasons(async () => {
      if (!(await predicted.catch(() => null))) return null;
      return explanation(await call("POST", path`models/${model.ref}/explain`, { json }), row);
    });
  }

  const another = h(
    "button",
    { type: "button", onclick: () => (useExample(), predict()) },
    "Another example",
  );
  const form = h(
    "form.stack",
    { onsubmit: (event) => (event.preventDefault(), predict()) },
    h(
      "div.fields",
      [...controls].map(([name, input]) => field(name, [input, input.suggestions])),
    ),
    h("div.actions", h("button.primary", "Predict"), dataset && another),
  );
  if (dataset) useExample();
  const hint =
    shown.length < columns.length
      ? `The ${shown.length} most important of ${count(columns.length)} columns. The rest are ${dataset ? "the example's" : "blank"}.`
      : "An empty field is a blank, which the model can take.";
  return h("div.grid.top.trial", card("Row", hint, form), card("Prediction", null, answer, reasons));
}

async function columnsToShow({ ref, schema: { columns } }) {
  if (columns.length <= MOST_FIELDS) return columns;
  const importances = await getIfThere(path`models/${ref}/importances`);
  const ranked = importances?.permutation.map((each) => each.feature) ?? columns.map((column) => column.name);
  const top = new Set(ranked.slice(0, MOST_FIELDS));
  return columns.filter((column) => top.has(column.name));
}

function control({ type, levels }, position) {
  if (type === "numeric") return h("input", { type: "number", step: "any" });
  if (type === "datetime") return h("input", { placeholder: "2024-03-31 18:30" });
  if (levels.length <= MOST_LISTED_LEVELS)
    return select([["", ""], ...levels.map((level) => [level, level])]);
  const suggestions = h(
    "datalist",
    { id: `levels-${position}` },
    levels.slice(0, 5000).map((level) => new Option(level)),
  );
  const input = h("input", { suggestions });
  input.setAttribute("list", suggestions.id);
  return input;
}

function prediction(model, { predictions: [value], classes, probabilities, warnings }) {
  const likeliest = (classes ?? [])
    .map((label, at) => [String(label), probabilities[0][at]])
    .sort(([, one], [, other]) => other - one)
    .filter(([, share], rank) => rank < TOP_CLASSES && (share > 0 || classes.length <= TOP_CLASSES));
  return [
    h("p.answer", h("span.muted", model.target), h("strong", classes ? String(value) : number(value))),
    classes &&
      h(
        "div.shares",
        likeliest.map(([label, share]) => [h("span", label), meter(share), h("span.number", percent(share))]),
      ),
    notices(warnings),
  ];
}

function explanation({ method, explanations: [{ label, value, base_value, contributions }] }, row) {
  const ranked = Object.entries(contributions).sort(([, one], [, other]) => Math.abs(other) - Math.abs(one));
  const bars = ranked
    .slice(0, TOP_CONTRIBUTIONS)
    .map(([name, amount]) => [`${name} = ${row.get(name) ?? "blank"}`, amount]);
  const rest = ranked.slice(TOP_CONTRIBUTIONS);
  if (rest.length)
    bars.push([`${count(rest.length)} more`, rest.reduce((sum, [, amount]) => sum + amount, 0)]);
  const amounts = bars.map(([, amount]) => amount);
  const show = label == null ? number : percent;
  const subject = label == null ? "the prediction" : `the probability of ${label}`;
  return [
    h("h3", "Why"),
    h("p.muted", `The columns move ${subject} from ${show(base_value)}, on average, to ${show(value)}.`),
    barChart(
      "Contributions",
      bars.map(([name]) => name),
      amounts,
      {
        title: method === "tree_shap" ? "Contribution (TreeSHAP)" : "Contribution (sampled Shapley)",
        colours: amounts.map((amount) => PALETTE[amount < 0 ? 1 : 0]),
      },
    ),
  ];
}
