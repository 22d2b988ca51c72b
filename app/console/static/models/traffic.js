// Drift in the rows that a version has lately been asked about.

import { driftReport } from "../metrics/drift.js";
import { get, path } from "../parts/api.js";
import { h, select, slot } from "../parts/dom.js";

const SPANS = [
  [1, "The last hour"],
  [24, "The last 24 hours"],
  [7 * 24, "The last 7 days"],
  [30 * 24, "The last 30 days"],
];

export async function driftTab(model) {
  const hours = select(SPANS, 24);
  hours.ariaLabel = "Period";
  const [box, load] = slot();

  async function build() {
    try {
      const drift = await get(path`models/${model.ref}/drift?hours=${hours.value}`);
      return drift.n_rows
        ? driftReport(drift, model)
        : h("p.empty", "This version predicted no rows in that time.");
    } catch (error) {
      if (error.status !== 404) throw error;
      return h("p.empty", error.message);
    }
  }

  hours.onchange = () => load(build);
  await load(build);
  return [
    h("div.toolbar", hours, h("p.muted", "How the rows that callers send compare with those in training.")),
    box,
  ];
}
