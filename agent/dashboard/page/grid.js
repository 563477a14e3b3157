// A tile for each camera. Only those on screen have pixels.

import { byId, fromTemplate, setBadge, setText, titleOf } from "./dom.js";
import { deviceOf, fleet, stateOf } from "./fleet.js";
import { Stage } from "./stage.js";

const tiles = new Map();
const stages = new Map();
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

const sight = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    const { key } = target.dataset;
    hide(key);
    if (isIntersecting && tiles.get(key) === target) stages.set(key, new Stage(target.querySelector("canvas"), key));
  }
});

function hide(key) {
  stages.get(key)?.close();
  stages.delete(key);
}

function healthOf(key) {
  const { stats, problems } = fleet.cameras.get(key);
  const { online, storage, dropped } = deviceOf(key);
  if (online && problems?.length) return problems.map(({ cause, detail }) => `${cause}: ${detail}`).join("; ");
  if (storage === "memory") return "Cannot write its outbox";
  if (dropped) return `${dropped} messages lost`;
  return stats ? `${stats.fps.toFixed(1)} fps · ${stats.latency_ms.toFixed(0)} ms` : "No statistics yet";
}

function arrange() {
  for (const [key, tile] of tiles) {
    if (fleet.cameras.has(key)) continue;
    sight.unobserve(tile);
    hide(key);
    tile.remove();
    tiles.delete(key);
  }
  let next = null;
  for (const key of [...fleet.cameras.keys()].sort(byName).reverse()) {
    if (!tiles.has(key)) {
      const tile = fromTemplate("tile");
      tile.dataset.key = key;
      setText(tile.querySelector("b"), titleOf(key));
      tiles.set(key, byId("grid").insertBefore(tile, next));
      sight.observe(tile);
    }
    next = tiles.get(key);
  }
  byId("no-cameras").hidden = tiles.size > 0;
}

export const inSight = () => [...stages.keys()];

export function showGrid(keys, isAfresh) {
  if (isAfresh || tiles.size !== fleet.cameras.size) arrange();
  const filter = byId("filter").value.trim().toLowerCase();
  for (const key of keys) {
    const tile = tiles.get(key);
    if (!tile) continue;
    const state = stateOf(key);
    if (tile.dataset.state !== state) setBadge(tile.querySelector(".badge"), (tile.dataset.state = state));
    setText(tile.querySelector("small"), healthOf(key));
    tile.hidden = !`${key} ${titleOf(key)} ${state}`.toLowerCase().includes(filter);
    stages.get(key)?.draw();
  }
}
