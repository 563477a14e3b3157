// Events, newest first.

import { byId, fromTemplate, setText, titleOf } from "./dom.js";
import { pictureUrl } from "./fleet.js";

const entries = new Map();
const clock = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit" });

function describe({ event_type: type, duration, reason, entered_zones: zones, best_pose: pose }) {
  if (!type) return "Snapshot";
  if (type === "tamper") return `Tamper: ${reason}`;
  const parts = type === "end" ? [`${duration.toFixed(1)} s`, reason !== "quiet" && reason] : ["Started"];
  return [...parts, zones.join(", "), pose && `pose ${pose.score.toFixed(2)}`].filter(Boolean).join(" · ");
}

function add(key, event) {
  const entry = fromTemplate("entry");
  entry.moment = Date.parse(event.time) || Date.now();
  setText(entry.querySelector("b"), titleOf(event.camera));
  setText(entry.querySelector("time"), clock.format(entry.moment));
  // An event that waited in an outbox belongs further down.
  let next = byId("timeline").firstElementChild;
  while (next && next.moment > entry.moment) next = next.nextElementSibling;
  entries.set(key, byId("timeline").insertBefore(entry, next));
  return entry;
}

function keep(count) {
  for (const [key, entry] of entries) {
    if (entries.size <= count) break;
    entry.remove();
    entries.delete(key);
  }
}

export function showTimeline({ events, afresh, maxEvents = Infinity }) {
  if (afresh) keep(0);
  for (const [key, event] of events) {
    const entry = entries.get(key) ?? add(key, event);
    entry.dataset.state = ["start", "update"].includes(event.event_type) ? "open" : event.event_type ?? "snapshot";
    setText(entry.querySelector("small"), describe(event));
    if (event.picture === entry.picture) continue;
    entry.picture = event.picture;
    const image = entry.querySelector("img");
    image.src = image.parentNode.href = pictureUrl(key, event.picture);
    image.hidden = false;
    image.onerror = () => (image.hidden = true);
  }
  keep(maxEvents);
  byId("no-events").hidden = entries.size > 0;
}
