// Chooses the page from the address: #/datasets/ID, #/jobs/ID or #/models/REF/TAB, each with an optional query.

import { datasetsPage } from "./datasets/list.js";
import { datasetPage } from "./datasets/page.js";
import { jobsPage } from "./jobs/list.js";
import { jobPage } from "./jobs/page.js";
import { modelsPage } from "./models/list.js";
import { modelPage } from "./models/page.js";
import { askForKey } from "./parts/api.js";
import { releaseCharts } from "./parts/charts.js";
import { failure, fill, heading, refresh } from "./parts/dom.js";

const SECTIONS = new Map([
  ["datasets", [datasetsPage, datasetPage]],
  ["jobs", [jobsPage, jobPage]],
  ["models", [modelsPage, modelPage]],
]);
const main = document.querySelector("main");
let latest = 0;

async function build(section, steps, search) {
  if (!SECTIONS.has(section)) return heading("No such page", "Choose one from the bar above.");
  const [list, one] = SECTIONS.get(section);
  const [id, tab] = steps.map(decodeURIComponent);
  return id ? one(id, { ...Object.fromEntries(new URLSearchParams(search)), tab }) : list();
}

async function show() {
  const ticket = ++latest;
  const [address, search] = location.hash.split("?");
  const [section = "datasets", ...steps] = address.split("/").slice(1).filter(Boolean);
  for (const item of document.querySelectorAll(".bar nav a")) {
    item.ariaCurrent = item.hash === `#/${section}` ? "page" : null;
  }
  main.ariaBusy = "true";
  const content = await build(section, steps, search).catch(failure);
  if (ticket !== latest) return;
  fill(main, content);
  releaseCharts();
  main.ariaBusy = "false";
  document.title = [main.querySelector("h1")?.textContent, "treeserve"].filter(Boolean).join(" · ");
  if (ticket > 1) main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

document.getElementById("change-key").onclick = async () => (await askForKey()) && refresh();
// A file dropped beside the drop zone would otherwise replace the console.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
addEventListener("hashchange", show);
show();
