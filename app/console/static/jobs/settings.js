// What a job was asked to do, under the labels of the form that asks for it.

import { triedValues } from "../datasets/requests.js";
import { percent, setting, words } from "../parts/format.js";
import { algorithmName, parameterLine, parameterPairs } from "../parts/terms.js";

// The page's title and links give these.
const SHOWN_ELSEWHERE = ["plan", "algorithm", "model", "models", "dataset_id"];
const LABELS = { keep: "Columns kept", like: "Settings from" };

/** Pairs of a label and a text, without what is empty or off. `label` is from `trainingLabels`. */
export function settings({ params = {}, search, calibrate, explain, interval, ...rest }, label) {
  const { space = [], ...limits } = search ?? {};
  const options = Object.entries({ ...rest, ...limits })
    .filter(([name, value]) => !SHOWN_ELSEWHERE.includes(name) && value != null && value !== false)
    .map(([name, value]) => [LABELS[name] ?? label(name) ?? words(name), setting(value)]);
  return [
    ...options,
    ["Calibrate", rest.task === "classification" && setting(calibrate)],
    ["Reasons", explain && `The ${explain} strongest`],
    ["Interval", interval && percent(interval)],
    ...parameterPairs({ algorithm: rest.algorithm, params }, label),
    ...space.map((region) => [
      `${algorithmName(region.algorithm)} trials`,
      parameterLine({ ...region, params: triedValues(region) }, label) || "The defaults",
    ]),
  ];
}
