import { openCamera, openDetail, showDetail } from "./detail.js";
import { byId, setText } from "./dom.js";
import { fleet, follow, stateOf } from "./fleet.js";
import { inSight, showGrid } from "./grid.js";
import { showTimeline } from "./timeline.js";

let shownProblem = null;

function showSummary() {
  const states = [...fleet.cameras.keys()].map(stateOf);
  const count = (...wanted) => states.filter((state) => wanted.includes(state)).length;
  const counts = [
    [states.length, states.length === 1 ? "camera" : "cameras"],
    [count("Motion"), "in motion"],
    [count("Tamper"), "tampered with"],
    [count("Offline", "No signal"), "offline"],
    [fleet.ignored, "unusable messages"],
  ];
  setText(byId("summary"), counts.filter(([number]) => number).map((pair) => pair.join(" ")).join(" · "));
  setText(byId("problem"), fleet.problem ?? "");
  byId("problem").hidden = !fleet.problem;
}

function show(news) {
  const touchesAll = news.devices.length > 0 || fleet.problem !== shownProblem;
  shownProblem = fleet.problem;
  showGrid(touchesAll ? fleet.cameras.keys() : new Set([...news.cameras, ...news.live].map(([key]) => key)), news.afresh);
  showTimeline(news);
  showDetail();
  showSummary();
}

byId("filter").oninput = () => showGrid(fleet.cameras.keys());
byId("grid").onclick = ({ target }) => {
  const tile = target.closest(".tile");
  if (tile) openDetail(tile.dataset.key);
};
follow(() => (openCamera() ? [openCamera()] : inSight()), show);
