// The nodes and edges of a tree or DAG, from its root at the left. The server lays them out.

import { PALETTE } from "../parts/charts.js";
import { h, styled } from "../parts/dom.js";
import { instant, number, percent, plural, signed } from "../parts/format.js";

const [WIDTH, HEIGHT, ROW_STEP, LEAST_GAP] = [184, 44, 54, 52];
// The gap before a column grows with how far its edges climb, so that they fan out and do not merge into a bar.
const GAP_PER_CLIMB = 0.4;

/** Returns { element, width, height, nodes }, where `nodes` has each node's box and place by id, root first. */
export function drawing(view, { classes, followed, opened, toggle }) {
  const { nodes, places } = view;
  const edges = nodes
    .filter((node) => node.kind === "split")
    .flatMap((node) => ["yes", "no"].map((branch) => ({ from: node.id, to: node[branch], branch })));
  const lefts = columnLefts(edges, places);
  const at = (id) => ({ x: lefts[places[id].column], y: places[id].row * ROW_STEP });
  const width = lefts.at(-1) + WIDTH;
  const height = Math.max(...nodes.map(({ id }) => at(id).y)) + HEIGHT;

  const lines = svg("svg", { width, height });
  for (const edge of edges) {
    const isFollowed = followed.includes(edge.from) && followed[followed.indexOf(edge.from) + 1] === edge.to;
    edge.line = svg("path", {
      d: curve(at(edge.from), at(edge.to)),
      class: `${edge.branch}${isFollowed ? " followed" : ""}`,
    });
    lines.append(edge.line);
  }

  const placed = nodes.map((node) => {
    const { x, y } = at(node.id);
    const box = nodeBox(node, view, classes, (node.kind === "cut" || opened.has(node.id)) && toggle);
    box.classList.toggle("followed", followed.includes(node.id));
    // Among a jungle's many crossing edges, those of the node under the pointer stand out.
    box.onpointerenter = box.onpointerleave = ({ type }) => {
      for (const { from, to, line } of edges) {
        if (from === node.id || to === node.id) line.classList.toggle("touched", type === "pointerenter");
      }
    };
    styled(box, { left: `${x}px`, top: `${y}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` });
    return [node.id, { box, x, y }];
  });
  return {
    element: h(
      "div.drawing",
      lines,
      placed.map(([, { box }]) => box),
    ),
    width,
    height,
    nodes: new Map(placed),
  };
}

function columnLefts(edges, places) {
  const climbs = Array(1 + Math.max(...Object.values(places).map(({ column }) => column))).fill(0);
  for (const { from, to } of edges) {
    const { column, row } = places[to];
    climbs[column] = Math.max(climbs[column], Math.abs(row - places[from].row) * ROW_STEP);
  }
  let left = 0;
  return climbs.map((climb, column) =>
    column ? (left += WIDTH + Math.max(LEAST_GAP, GAP_PER_CLIMB * climb)) : 0,
  );
}

function curve(from, to) {
  const [fromX, fromY, toY] = [from.x + WIDTH, from.y + HEIGHT / 2, to.y + HEIGHT / 2];
  const bend = Math.min((to.x - fromX) / 2, LEAST_GAP);
  return `M${fromX} ${fromY}C${fromX + bend} ${fromY} ${to.x - bend} ${toY} ${to.x} ${toY}`;
}

function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** With `toggle`, the node is a button that opens or closes it. */
function nodeBox(node, view, classes, toggle) {
  const id = h("small", node.id);
  if (node.kind === "leaf") {
    const share = node.shares ? `${percent(node.shares[0].probability)} · ` : "";
    const text = answer(node, view);
    const box = h(
      "div.node.leaf",
      { title: text },
      h("strong", text),
      id,
      h("span", `${share}weight ${number(node.weight)}`),
    );
    // A class has its own colour. A boosted leaf that lowers the score has the second.
    const colour = node.shares
      ? classes.indexOf(node.prediction)
      : Number(Boolean(view.adds_to) && node.prediction < 0);
    return styled(box, { "--class": PALETTE[colour % PALETTE.length] });
  }
  const isCut = node.kind === "cut";
  const content = isCut
    ? [h("strong", "+ Open"), id]
    : [h("strong", node.feature), id, h("span", test(node))];
  if (!toggle) return h("div.node", { title: node.condition }, content);
  const properties = {
    type: "button",
    title: node.condition ?? "",
    ariaExpanded: String(!isCut),
    onclick: () => toggle(node.id),
  };
  return h(`button.node.${node.kind}`, properties, content);
}

export function answer({ shares, prediction }, { adds_to }) {
  if (shares) return String(prediction);
  return adds_to ? signed(prediction) : number(prediction);
}

export function test({ levels, threshold, instant: date, blank }) {
  if (levels)
    return levels.length > 3 ? `is one of ${plural(levels.length, "level")}` : `is ${levels.join(" or ")}`;
  if (threshold == null) return "is blank";
  // Rounding hides the noise of a midpoint such as 43.349999999999994; the rules give every digit.
  const digits = blank ? 10 : 4; // only a component has no branch for blanks
  return `≤ ${date ? instant(date) : Number(threshold.toPrecision(digits))}${blank === "yes" ? " or blank" : ""}`;
}
