// The frame of one version's page: its heading and its tabs.

import { download, get, getIfThere, path } from "../parts/api.js";
import { badge, button, failure, h, heading, link } from "../parts/dom.js";
import { bytes } from "../parts/format.js";
import { algorithmName, makeUp } from "../parts/terms.js";
import { evaluateTab, retrainTab } from "./labelled.js";
import { overviewTab } from "./overview.js";
import { predictTab } from "./predicting.js";
import { structureTab } from "./structure.js";
import { driftTab } from "./traffic.js";
import { trialTab } from "./trial.js";
import { versionsTab } from "./versions.js";

const TABS = [
  ["overview", "Overview", overviewTab],
  ["try", "Try a row", trialTab],
  ["predict", "Predict a file", predictTab],
  ["evaluate", "Evaluate", evaluateTab],
  ["structure", "Structure", structureTab],
  ["retrain", "Retrain", retrainTab],
  ["versions", "Versions", versionsTab],
  ["drift", "Drift", driftTab],
];

export async function modelPage(ref, { tab, ...options }) {
  const model = await get(path`models/${ref}`);
  const [current, , buildTab] = TABS.find(([name]) => name === tab) ?? TABS[0];
  const tabs = TABS.map(([name, text]) =>
    h(
      "a",
      { href: path`#/models/${model.ref}/${name}`, ariaCurrent: name === current ? "page" : null },
      text,
    ),
  );
  const details = [
    `${algorithmName(model.algorithm)} for ${model.target}`,
    makeUp(model),
    bytes(model.size_bytes),
    model.dataset_name && `trained on ${model.dataset_name}`,
  ];
  const save = (text, route, suffix) =>
    button(text, () =>
      download(path`models/${model.ref}/${route}`, `${model.name}-${model.version}.${suffix}`),
    );
  const [answering, content] = await Promise.all([
    !model.aliases.includes("default") && current !== "versions" && getIfThere(path`models/${model.name}`),
    buildTab(model, options).catch(failure),
  ]);
  return [
    heading(
      model.ref,
      [details.filter(Boolean).join(" · "), " ", model.aliases.map((alias) => badge(alias, "alias"))],
      save("Download model", "file", "model"),
      save("Export ONNX", "onnx", "onnx"),
    ),
    h("nav.tabs", { ariaLabel: "Model" }, tabs),
    answering &&
      h(
        "p.notice.calm",
        `Calls to ${model.name} are answered by version ${answering.version}, not by this one. `,
        link(path`#/models/${model.ref}/versions`, "Compare and promote"),
      ),
    content,
  ];
}
