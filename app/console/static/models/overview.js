// How good a model is, and which columns it relies on.

import { trainingMention } from "../datasets/advice.js";
import { startJob } from "../jobs/starting.js";
import { leaderboardCard } from "../metrics/leaderboard.js";
import { report } from "../metrics/report.js";
import { getIfThere, path } from "../parts/api.js";
import { button, card, facts, h } from "../parts/dom.js";
import { count, percent, setting } from "../parts/format.js";
import { trainingLabels } from "../parts/openapi.js";
import { bars } from "../parts/tables.js";
import { algorithmName, parameterLine, parameterPairs, shapeNoun } from "../parts/terms.js";
import { dependenceCard } from "./dependence.js";

export async function overviewTab(model) {
  const searched = model.settings?.search || model.settings?.algorithm === "auto";
  const [metrics, importances, leaderboard, label] = await Promise.all([
    getIfThere(path`models/${model.ref}/metrics`),
    getIfThere(path`models/${model.ref}/importances`),
    searched && getIfThere(path`models/${model.ref}/leaderboard`),
    trainingLabels(),
  ]);
  if (!metrics) return h("p.empty", "This version has no metrics, or this key may not read them.");

  const thresholdActions = (threshold) => [
    h(
      "a.button.small",
      { href: path`#/models/${model.ref}/predict?threshold=${threshold}` },
      "Predict a file with it",
    ),
    model.settings &&
      model.dataset_id &&
      button(
        "Keep it in a new version",
        () =>
          startJob("jobs", { like: model.ref, dataset_id: model.dataset_id, seed: model.seed, threshold }),
        "small",
      ),
  ];
  const [dependence, showDependence] = dependenceCard(model, metrics, importances?.permutation[0]?.feature);
  const firstCards = [
    importances && importanceCard(importances.permutation, metrics, showDependence),
    dependence,
  ];
  const parameters = model.params.averaged
    ? model.params.averaged.map((each) => [
        `${algorithmName(each.algorithm)}, with ${percent(each.weight)} of the weight`,
        parameterLine(each, label),
      ])
    : parameterPairs(model, label);
  return [
    report(metrics, {
      target: model.target,
      // Each boosted sequence stops by itself, and a curve over a handful of them would say little.
      noun: !["gradient_boosting", "auto"].includes(model.algorithm) && shapeNoun(model),
      warnings: model.warnings ?? [],
      mention: trainingMention(label, model.dataset_id, model.ref),
      firstCards,
      thresholdActions,
    }),
    leaderboard && leaderboardCard(leaderboard, label),
    card("Parameters", null, facts([...parameters, ["Seed", setting(model.seed)]])),
  ];
}

function importanceCard(ranked, { task, baseline_error }, onChosen) {
  // A squared error is in units that nobody can picture, so it is given as a share of the error with no model.
  const scale = (task === "regression" && baseline_error) || 1;
  const items = ranked.map(({ feature, mean }) => [
    button(feature, () => onChosen(feature), "label"),
    mean / scale,
  ]);
  const rise =
    task === "regression"
      ? "squared error when a column is shuffled, as a share of the error with no model"
      : "error rate when a column is shuffled";
  const hint = `The rise in ${rise}. Click one of the ${count(ranked.length)} for its effect.`;
  return card("Importances", hint, h("div.short", { tabIndex: 0 }, bars("Importances", items, percent)));
}
