// The trials of a search, or the candidates of `auto`.

import { badge, card } from "../parts/dom.js";
import { bytes, duration, number, percent, setting, words } from "../parts/format.js";
import { table } from "../parts/tables.js";

export function leaderboardCard({ metric, trials }) {
  // A parameter is worth listing if another trial of the same algorithm set it otherwise.
  function varied({ algorithm, params }) {
    const differs = ([name, value]) =>
      trials.some((other) => other.algorithm === algorithm && setting(other.params[name]) !== setting(value));
    return setting(Object.fromEntries(Object.entries(params).filter(differs)));
  }
  const columns = [
    ["Rank", (trial) => trial.rank, "number"],
    ["Algorithm", (trial) => [words(trial.algorithm), " ", trial.chosen && badge("chosen", "alias")]],
    trials.some(varied) && ["Parameters that vary", varied, "muted.optional"],
    [words(metric), (trial) => number(trial.score) + (trial.std ? ` ± ${number(trial.std)}` : ""), "number"],
    trials.some((trial) => trial.weight != null) && ["Weight", (trial) => percent(trial.weight), "number"],
    ["Training", (trial) => duration(trial.train_seconds), "number.optional"],
    ["Size", (trial) => bytes(trial.size_bytes), "number.optional"],
  ];
  return card(
    "Leaderboard",
    "Everything that was tried, best first.",
    table(columns.filter(Boolean), trials),
  );
}
