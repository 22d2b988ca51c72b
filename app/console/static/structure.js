// A drawing of one tree or DAG, from its root at the left.

import { download, get, path, send } from "./api.js";
import { PALETTE } from "./charts.js";
import { button, card, field, h, slot } from "./dom.js";
import { number, percent, plural } from "./format.js";

const [WIDTH, HEIGHT, COLUMN_STEP, ROW_STEP] = [176, 42, 232, 50];
const DEEPEST = 10;

export function structureTab(model) {
  const index = h("input", { type: "number", min: 0, max: model.n_members - 1, value: 0, required: true });
  const depth = h("input", { type: "number", min: 1, max: DEEPEST, value: 4, required: true });
  const address = (form) =>
    path`models/${model.ref}/members/${index.value}?depth=${depth.value}&format=${form}`;
  const [box, load] = slot();

  async function build() {
    const [view, rules] = await Promise.all([get(address("json")), send("GET", address("rules"))]);
    return [
      h(
        "p.muted",
        `This ${view.shape === "dag" ? "DAG" : "tree"} has ${plural(view.n_nodes, "node")} and is ${plural(view.height, "split")} deep.`,
      ),
      h(
        "div.scroll.canvas",
        { tabIndex: 0, role: "img", ariaLabel: "The drawing; its rules follow" },
        drawing(view, model.classes),
      ),
      h(
        "details",
        { open: view.components.length > 0 },
        h("summary", "As rules, with exact thresholds"),
        h("pre", { tabIndex: 0 }, await rules.text()),
      ),
    ];
  }

  const saveDot = button("Download DOT", () =>
    download(address("dot"), `${model.name}-member-${index.value}.dot`),
  );
  const form = h("form.controls", field("Member", index), field("Depth", depth), saveDot);
  form.onchange = () => form.reportValidity() && load(build);
  load(build);
  return card("One member", "A solid line is yes and a dashed line is no.", form, box);
}

/** Each node's column is its longest path from the root; its row is midway between the children it reaches first. */
function layOut(nodes) {
  const places = new Map(nodes.map((node) => [node.id, { node, column: 0, row: null }]));
  const childrenOf = ({ node }) => (node.kind === "split" ? [places.get(node.yes), places.get(node.no)] : []);
  // A child's id is always greater than its parents'.
  for (const place of [...places.values()].sort((one, other) => one.node.id - other.node.id)) {
    for (const child of childrenOf(place)) child.column = Math.max(child.column, place.column + 1);
  }
  let rows = 0;
  function assignRow(place) {
    const own = childrenOf(place).flatMap((child) => (child.row === null ? [assignRow(child)] : []));
    place.row = own.length ? (own[0] + own.at(-1)) / 2 : rows++;
    return place.row;
  }
  assignRow(places.get(nodes[0].id));
  return { places: [...places.values()], childrenOf, rows };
}

function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function drawing({ nodes }, classes) {
  const { places, childrenOf, rows } = layOut(nodes);
  const columns = Math.max(...places.map((place) => place.column));
  const edges = svg("svg", { width: columns * COLUMN_STEP + WIDTH, height: (rows - 1) * ROW_STEP + HEIGHT });
  const boxes = places.map((place) => {
    const [x, y] = [place.column * COLUMN_STEP, place.row * ROW_STEP];
    childrenOf(place).forEach((child, branch) => {
      const [fromX, fromY, toX, toY] = [
        x + WIDTH,
        y + HEIGHT / 2,
        child.column * COLUMN_STEP,
        child.row * ROW_STEP + HEIGHT / 2,
      ];
      const middle = (fromX + toX) / 2;
      edges.append(
        svg("path", {
          d: `M${fromX} ${fromY}C${middle} ${fromY} ${middle} ${toY} ${toX} ${toY}`,
          class: branch ? "no" : "yes",
        }),
      );
    });
    const box = nodeBox(place.node, classes);
    Object.assign(box.style, { left: `${x}px`, top: `${y}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` });
    return box;
  });
  return h("div.drawing", edges, boxes);
}

function nodeBox(node, classes) {
  if (node.kind === "cut") return h("div.node.cut", "more splits…");
  if (node.kind === "split")
    return h("div.node", { title: node.condition }, h("strong", node.feature), h("span", test(node)));
  const share = node.shares ? `${percent(node.shares[0].probability)} · ` : "";
  const box = h(
    "div.node.leaf",
    h("strong", classes ? String(node.prediction) : number(node.prediction)),
    h("span", `${share}weight ${number(node.weight)}`),
  );
  box.style.setProperty("--class", PALETTE[(classes?.indexOf(node.prediction) ?? 0) % PALETTE.length]);
  return box;
}

function test({ levels, threshold, instant, blank }) {
  if (levels)
    return levels.length > 3 ? `is one of ${plural(levels.length, "level")}` : `is ${levels.join(" or ")}`;
  if (threshold == null) return "is blank";
  // Rounding hides the noise of a midpoint such as 43.349999999999994; the rules give every digit.
  const digits = blank ? 10 : 4; // only a component has no branch for blanks
  return `≤ ${instant ?? Number(threshold.toPrecision(digits))}${blank === "yes" ? " or blank" : ""}`;
}
