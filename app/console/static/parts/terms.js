// What algorithms, their members, their settings and their errors are called.

import { fixed, number, percent, plural, setting, words } from "./format.js";

export const algorithmName = (algorithm) => (algorithm === "auto" ? "Auto blend" : words(algorithm));

/** What is drawn of a model. */
export const shapeNoun = ({ algorithm }) => (algorithm === "decision_jungle" ? "DAG" : "tree");

/** How many members of each kind a model has, as [number, noun]. Only a blend has two kinds. */
export function memberCounts(model) {
  const blended = model.params.averaged ?? [model];
  const sequences = blended.reduce((sum, { params }) => sum + (params.n_bags ?? 0), 0);
  const counts = [
    [sequences, "boosted sequence"],
    [model.n_members - sequences, shapeNoun(model)],
  ];
  return counts.filter(([amount]) => amount > 0);
}

/** Such as "5 boosted sequences and 100 trees". */
export const makeUp = (model) =>
  memberCounts(model)
    .map(([amount, noun]) => plural(amount, noun))
    .join(" and ");

/** The parameters that are set, as pairs of a label and a text. `label` is from `trainingLabels`. */
export const parameterPairs = ({ algorithm, params }, label) =>
  Object.entries(params)
    .filter(([, value]) => value != null)
    .map(([name, value]) => [label(name, algorithm) ?? words(name), setting(value)]);

/** The same on one line. */
export const parameterLine = (learner, label) =>
  parameterPairs(learner, label)
    .map((pair) => pair.join(": "))
    .join(" · ");

const METRICS = {
  accuracy: ["Accuracy", percent],
  balanced_accuracy: ["Balanced accuracy", percent],
  error: ["Error", percent],
  auc: ["AUC", fixed],
  log_loss: ["Log loss", fixed],
  r2: ["R²", fixed],
  rmse: ["RMSE", number],
  mae: ["MAE", number],
};

export const metricName = (metric) => METRICS[metric]?.[0] ?? words(metric);

export const metricFormat = (metric) => METRICS[metric]?.[1] ?? number;

/** An error in the target's own terms: an error rate, or the root of the mean squared error. */
export function modelError({ task, error }) {
  if (error == null) return "–";
  return task === "classification" ? percent(error) : `RMSE ${number(Math.sqrt(error))}`;
}

/** The same, where no heading says what it is. */
export const namedError = (model) => `${model.task === "classification" ? "Error " : ""}${modelError(model)}`;
