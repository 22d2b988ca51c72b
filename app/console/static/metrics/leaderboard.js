// The trials of a search, or the candidates of `auto`.

import { badge, card, h } from "../parts/dom.js";
import { bytes, duration, percent, setting } from "../parts/format.js";
import { table } from "../parts/tables.js";
import { algorithmName, metricFormat, metricName, parameterLine } from "../parts/terms.js";

/** `label` is from `trainingLabels`. */
export function leaderboardCard({ metric, trials }, label) {
  const show = metricFormat(metric);
  // A parameter is worth listing if another trial of the same algorithm set it otherwise.
  function varied({ algorithm, params }) {
    const differs = ([name, value]) =>
      trials.some((other) => other.algorithm === algorithm && setting(other.params[name]) !== setting(value));
    return parameterLine(
      { algorithm, params: Object.fromEntries(Object.entries(params).filter(differs)) },
      label,
    );
  }
  const columns = [
    ["Rank", (trial) => trial.rank, "optional"],
    [
      "Algorithm",
      (trial) => [
        algorithmName(trial.algorithm),
        " ",
        trial.chosen && badge("chosen", "alias"),
        h("small.muted", varied(trial)),
      ],
    ],
    [
      metricName(metric),
      (trial) => [show(trial.score), trial.std > 0 && h("span.muted.optional", ` ± ${show(trial.std)}`)],
      "number",
    ],
    trials.some((trial) => trial.weight != null) && ["Weight", (trial) => percent(trial.weight), "number"],
    ["Training", (trial) => duration(trial.train_seconds), "number.optional"],
    ["Size", (trial) => bytes(trial.size_bytes), "number.optional"],
  ];
  return card(
    "Leaderboard",
    "Everything that was tried, best first, with the parameters that vary.",
    table(columns.filter(Boolean), trials),
  );
}
