// One tree or DAG of a model: choosing what to show of it, as a drawing and as rules.

import { call, download, get, path, query, send } from "../parts/api.js";
import { button, card, field, fill, h, link, slot } from "../parts/dom.js";
import { plural, words } from "../parts/format.js";
import { memberCounts, shapeNoun } from "../parts/terms.js";
import { answer, drawing, test } from "./drawing.js";
import { asBody, examples, lastTried } from "./rows.js";
import { viewport } from "./viewport.js";

const FIRST_DEPTH = 3;

export async function structureTab(model, options) {
  const noun = shapeNoun(model);
  const row = lastTried.get(model.name) ?? (await examples(model))[0];
  const whole = (value, min, max) => h("input", { type: "number", value, min, max, required: true });
  const index = whole(0, 0, model.n_members - 1);
  const kinds = memberCounts(model).map(([, kind]) => kind);
  const tree = whole(0, 0, 0);
  const treeField = Object.assign(field("Its tree", tree), { hidden: true });
  const depth = whole(FIRST_DEPTH, 1, 200);
  const follow = h("input", { type: "checkbox", checked: Boolean(row && options.follow), disabled: !row });
  const canvas = viewport(`The ${noun}; its rules follow`);
  const [summary, load] = slot();
  const rules = h("pre", { tabIndex: 0 });
  const details = h("details", h("summary", "As rules, with exact thresholds"), rules);
  const steps = h("div.slot");
  let opened = new Set();
  let followed = [];
  let latest = 0;

  const member = () => path`models/${model.ref}/members/${index.value}`;
  const address = (format) =>
    `${member()}?${query({ format, tree: tree.value, depth: follow.checked ? 1 : depth.value, open: [...opened] })}`;

  /** `clicked` is a node that stays where it is on the screen. */
  async function draw(clicked) {
    const ticket = ++latest;
    const [view, text] = await Promise.all([get(address("layout")), send("GET", address("rules"))]);
    const written = await text.response.text();
    if (ticket !== latest) return null;
    canvas.show(drawing(view, { classes: model.classes, followed, opened, toggle }), clicked);
    tree.max = view.n_trees - 1;
    treeField.hidden = !view.adds_to;
    fill(rules, written);
    fill(steps, follow.checked && pathInWords(view, followed, row));
    details.open ||= view.components.length > 0;
    return h(
      "p.muted",
      `This ${noun} has ${plural(view.n_nodes, "node")} and is ${plural(view.height, "split")} deep. `,
      view.adds_to &&
        `It is one of ${plural(view.n_trees, "tree")}, and its leaves are added to ${view.adds_to}. `,
      follow.checked && [
        "The thick line is the path of the row in ",
        link(path`#/models/${model.ref}/try`, "Try a row"),
        ".",
      ],
    );
  }

  function toggle(id) {
    if (!opened.delete(id)) opened.add(id);
    load(() => draw(id));
  }

  async function start() {
    depth.disabled = follow.checked;
    followed = follow.checked
      ? (await call("POST", `${member()}/path?tree=${tree.value}`, { json: asBody(model, row) })).nodes
      : [];
    opened = new Set(followed);
    return draw();
  }

  const form = h(
    "form.controls",
    field(`${words(kinds.join(" or "))} (0 to ${index.max})`, index),
    treeField,
    field("Depth", depth),
    h("label.tick", follow, "Follow a row"),
    button("Download DOT", () => download(address("dot"), `${model.name}-${index.value}.dot`)),
  );
  index.onchange = () => (tree.value = 0);
  form.onchange = () => form.reportValidity() && load(start);
  load(start);
  const hint =
    "A solid line is yes and a dashed line is no. Click a closed node to open it, and drag to move about.";
  return card(
    `One ${noun}`,
    hint,
    form,
    h("div.heading", summary, canvas.tools),
    canvas.pane,
    steps,
    details,
  );
}

function pathInWords(view, followed, row) {
  const nodes = new Map(view.nodes.map((node) => [node.id, node]));
  function step(id, position) {
    const node = nodes.get(id);
    if (node?.kind === "leaf") return h("li", "The leaf says ", h("strong", answer(node, view)));
    if (node?.kind !== "split") return null; // the user has closed this part
    const isYes = node.yes === followed[position + 1];
    const isPlain = !row.has(node.feature) || (isYes && node.levels?.length === 1);
    return h(
      "li",
      `${node.feature} ${test(node)}? `,
      h("strong", isYes ? "Yes" : "No"),
      !isPlain && h("span.muted", ` (it\u00a0is\u00a0${row.get(node.feature) ?? "blank"})`),
    );
  }
  return h("ol.steps", { ariaLabel: "The row's path" }, followed.map(step));
}
