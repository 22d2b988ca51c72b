// Chooses the page from the address: #/datasets/ID, #/jobs/ID, #/models/REF/TAB.

import { askForKey } from "./api.js";
import { releaseCharts } from "./charts.js";
import { datasetPage, datasetsPage } from "./datasets.js";
import { failure, fill, heading, refresh } from "./dom.js";
import { jobPage, jobsPage } from "./jobs.js";
import { modelPage, modelsPage } from "./models.js";

const SECTIONS = new Map([
  ["datasets", [datasetsPage, datasetPage]],
  ["jobs", [jobsPage, jobPage]],
  ["models", [modelsPage, modelPage]],
]);
const main = document.querySelector("main");
let latest = 0;

async function build(section, rest) {
  if (!SECTIONS.has(section)) return heading("No such page", "Choose one from the bar above.");
  const [list, one] = SECTIONS.get(section);
  return rest.length ? one(...rest.map(decodeURIComponent)) : list();
}

async function show() {
  const ticket = ++latest;
  const [section = "datasets", ...rest] = location.hash.split("/").slice(1).filter(Boolean);
  for (const item of document.querySelectorAll(".bar nav a")) {
    item.ariaCurrent = item.hash === `#/${section}` ? "page" : null;
  }
  main.ariaBusy = "true";
  const content = await build(section, rest).catch(failure);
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
