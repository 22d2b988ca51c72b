// A model's versions: seeing them side by side, promoting and deleting them, and the history of all that.

import { datasetPicker } from "../datasets/picker.js";
import { startJob } from "../jobs/starting.js";
import { get, getIfThere, path, send } from "../parts/api.js";
import { badge, button, card, confirmed, failure, h, link, refresh, slot } from "../parts/dom.js";
import { OptionsForm } from "../parts/form.js";
import { bytes, time } from "../parts/format.js";
import { notices } from "../parts/notices.js";
import { collection } from "../parts/tables.js";
import { algorithmName, modelError } from "../parts/terms.js";
import { sideBySideTable } from "./figures.js";
import { historyCard } from "./history.js";
import { addAlias, promote, removeAlias } from "./promoting.js";

export async function versionsTab(model) {
  const url = path`models/${model.name}/versions`;
  const [{ items, warnings }, answering] = await Promise.all([
    get(url),
    getIfThere(path`models/${model.name}`),
  ]);
  // At first this version stands beside the one that answers, or else beside the newest other one.
  const other = [answering, ...items].find((each) => each && each.version !== model.version);
  const chosen = new Map([other, model].filter(Boolean).map((each) => [each.version, each]));
  const inOrder = () => [...chosen.values()].sort((one, another) => one.version - another.version);
  const [sideBySide, load] = slot();
  const showChosen = () => load(() => sideBySideTable(inOrder()));

  function tick(version) {
    const box = h("input", {
      type: "checkbox",
      checked: chosen.has(version.version),
      ariaLabel: `Compare ${version.ref}`,
    });
    box.onchange = () => {
      if (box.checked) chosen.set(version.version, version);
      else chosen.delete(version.version);
      showChosen();
    };
    return h(
      "span.tick",
      box,
      link(path`#/models/${version.ref}`, `v${version.version}`),
      h(
        "span",
        version.aliases.map((alias) => aliasBadge(version, alias)),
      ),
    );
  }

  const actions = (version) =>
    h(
      "div.actions.end",
      !version.aliases.includes("default") && button("Promote", () => promote(version), "small"),
      button("Alias", () => addAlias(version), "small"),
      !version.aliases.length &&
        items.length > 1 &&
        button("Delete", () => deleteVersion(version, model), "small.danger"),
    );
  const columns = [
    ["Version", tick],
    ["Algorithm", (version) => algorithmName(version.algorithm), "optional"],
    ["Dataset", (version) => version.dataset_name, "optional.name"],
    ["Error", modelError, "number"],
    ["Size", (version) => bytes(version.size_bytes), "number.optional"],
    ["Created", (version) => time(version.created_at), "optional"],
    ["", actions],
  ];
  // The version that answers comes first, since the others are measured against the first.
  function compareOn(dataset) {
    if (chosen.size < 2) throw new Error("Tick two versions or more.");
    const models = inOrder().toSorted(
      (one, another) => another.aliases.includes("default") - one.aliases.includes("default"),
    );
    return startJob("comparisons", { models: models.map(({ ref }) => ref), dataset_id: dataset.id });
  }
  const comparisonForm = (dataset) => new OptionsForm().build(null, "Compare", () => compareOn(dataset));
  const [[list], picker, history] = await Promise.all([
    collection(url, columns),
    items.length > 1 &&
      datasetPicker(`To say which is better, it needs the column ${model.target}`, comparisonForm).catch(
        failure,
      ),
    historyCard(model),
  ]);
  showChosen();
  return [
    card(
      "Versions",
      items.length > 1
        ? "Tick those to compare. Promoting one makes it the version that answers."
        : "Retrain to add a version, and then compare the two here.",
      notices(warnings),
      list,
    ),
    items.length > 1 &&
      h(
        "div.grid.top",
        card("Side by side", "Each version's own figures, and the parameters that differ.", sideBySide),
        card(
          "Compare on the same rows",
          "The fair way to choose: score the ticked versions on new data.",
          picker,
        ),
      ),
    history,
    h(
      "div",
      button("Delete this model", () => deleteModel(model), "danger"),
    ),
  ];
}

function aliasBadge(version, alias) {
  if (alias === "default") return badge(alias, "alias");
  const remove = button("×", () => removeAlias(version, alias), "label");
  remove.ariaLabel = `Remove ${alias}`;
  return badge([alias, " ", remove], "alias");
}

async function deleteVersion({ ref, name }, shown) {
  const question = { title: `Delete ${ref}?`, verb: "Delete the version" };
  if (
    !(await confirmed(question, h("p", "Its file and figures are lost for good. The other versions stay.")))
  )
    return;
  await send("DELETE", path`models/${ref}`);
  if (ref === shown.ref) location.replace(path`#/models/${name}@latest/versions`);
  refresh();
}

async function deleteModel({ name }) {
  const question = { title: `Delete ${name}?`, verb: "Delete every version" };
  if (
    !(await confirmed(
      question,
      h("p", `All its versions are lost for good, and calls to ${name} will be refused.`),
    ))
  )
    return;
  await send("DELETE", path`models/${name}`);
  location.replace("#/models");
}
