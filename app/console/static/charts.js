// Plotly charts in the console's colours. The library is large, so it loads with the first chart.

import { failure, fill, h } from "./dom.js";
import { shorten } from "./format.js";

export const PALETTE = [
  "#1a9470",
  "#e08a2e",
  "#5b7fe0",
  "#d05d8c",
  "#8f68cf",
  "#2aa7bd",
  "#a3932a",
  "#d4574a",
  "#6f8794",
  "#6aa83c",
];
export const GUIDE = { color: "#8b9893", width: 1.2, dash: "dot" };
const drawn = new Map();
let library = null;

export function loadLibrary() {
  library ??= new Promise((resolve, reject) => {
    const onerror = () => reject(new Error("The charting library did not load. Reload the page."));
    document.head.append(h("script", { src: "console/plotly.min.js", onload: resolve, onerror }));
  });
  return library;
}

/** Plotly reads a subset of HTML in every label, links included. */
export const asText = (value, length = 60) =>
  shorten(value, length).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Labels at positions 0, 1, 2..., so that two which look alike, or like dates, are never merged or sorted. */
export const labelledAxis = (labels, length = 22) => ({
  tickvals: labels.map((_, position) => position),
  ticktext: labels.map((label) => asText(label, length)),
  showgrid: false,
});

export function chart(description, traces, { x = {}, y = {}, height = 300, ...layout } = {}) {
  const box = h("div.chart", { role: "img", ariaLabel: description });
  box.style.minHeight = `${height}px`;
  const style = getComputedStyle(document.body);
  const colour = (name) => style.getPropertyValue(name);
  const axis = ({ title, ...rest }) => ({
    automargin: true,
    fixedrange: true,
    zeroline: false,
    ticks: "",
    gridcolor: colour("--line"),
    zerolinecolor: GUIDE.color,
    ticklabelstandoff: 6,
    title: { text: title && asText(title, 44), standoff: 10 },
    ...rest,
  });
  const whole = {
    xaxis: axis(x),
    yaxis: axis(y),
    margin: { l: 8, r: 12, t: 8, b: 8 },
    font: { family: style.fontFamily, size: 12, color: colour("--muted") },
    hoverlabel: {
      bgcolor: colour("--surface"),
      bordercolor: colour("--line"),
      font: { color: colour("--text") },
    },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    colorway: PALETTE,
    showlegend: false,
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    ...layout,
  };
  // The observer fires once the box is on the page and has a size, and again whenever that changes.
  const observer = new ResizeObserver(async () => {
    try {
      await loadLibrary();
      if (!box.clientWidth) return;
      drawn.set(box, observer);
      const size = { width: box.clientWidth, height: box.clientHeight };
      await Plotly.react(box, traces, { ...whole, ...size }, { displayModeBar: false });
      releaseCharts();
    } catch (error) {
      fill(box, failure(error));
    }
  });
  observer.observe(box);
  return box;
}

export function releaseCharts() {
  for (const [box, observer] of drawn) {
    if (box.isConnected) continue;
    observer.disconnect();
    Plotly.purge(box);
    drawn.delete(box);
  }
}

export function barChart(description, labels, values, { title, colours = PALETTE[0], least = 0 }) {
  const bars = {
    type: "bar",
    orientation: "h",
    x: values,
    y: labels.map((_, position) => position),
    customdata: labels.map((label) => asText(label)),
    marker: { color: colours, cornerradius: 3 },
    hovertemplate: "%{customdata}: %{x:.4~g}<extra></extra>",
  };
  return chart(description, [bars], {
    x: { title, zeroline: true },
    y: { ...labelledAxis(labels, innerWidth < 600 ? 18 : 30), autorange: "reversed" },
    height: Math.max(least, 70 + 26 * labels.length),
    bargap: labels.length < 5 ? 0.55 : 0.3,
  });
}
