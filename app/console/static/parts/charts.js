// Plotly charts in the console's colours. The library is large, so it loads with the first chart.

import { failure, fill, h } from "./dom.js";
import { shorten, shortenAll } from "./format.js";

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
  ticktext: shortenAll(labels, length).map((label) => asText(label)),
  showgrid: false,
});

/** `onClick` gets the point that is nearest to a click. */
export function chart(description, traces, { x = {}, y = {}, height = 300, onClick, ...layout } = {}) {
  const box = h("div.chart", { role: "img", ariaLabel: description });
  box.style.minHeight = `${height}px`;
  const style = getComputedStyle(document.body);
  const colour = (name) => style.getPropertyValue(name);
  const axis = ({ title, ...rest }) => ({
    automargin: true,
    fixedrange: true,
    zeroline: false,
    ticks: "",
    exponentformat: "none",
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
      box.removeAllListeners("plotly_click");
      if (onClick) box.on("plotly_click", ({ points }) => onClick(points[0]));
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

/** The line on which two axes agree. */
export const diagonal = (low, high) => ({
  x: [low, high],
  y: [low, high],
  mode: "lines",
  line: GUIDE,
  hoverinfo: "skip",
  showlegend: false,
});

/** A trace's properties for one line of hover text a point, so that numbers read as they do on the page. */
export const hover = (texts) => ({
  customdata: texts.map((text) => asText(text, 120)),
  hovertemplate: "%{customdata}<extra></extra>",
});
