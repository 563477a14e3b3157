// One camera, large, with its controls.

import { byId, setBadge, setText, titleOf } from "./dom.js";
import { Editor } from "./editor.js";
import { command, deviceOf, fleet, stateOf } from "./fleet.js";
import { Stage } from "./stage.js";

const ECHO_MS = 10_000;

let stage = null;
let editor = null;
/** The setting that was sent and has not come back. */
let awaited = null;

export const openCamera = () => stage?.key;

function say(text, hasFailed = false) {
  setText(byId("notice"), text);
  byId("notice").classList.toggle("failed", hasFailed);
}

const canonical = (value) => JSON.stringify(typeof value === "object" ? Object.entries(value).sort() : value);

/** Resolves once the camera itself reports the value. */
function echo(name, value) {
  const lastError = fleet.cameras.get(stage.key).error?.[0];
  return new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("the camera did not answer")), ECHO_MS);
    awaited = ({ [name]: now, error }) => {
      if (canonical(typeof now === "string" ? JSON.parse(now) : now) === canonical(value)) resolve();
      else if (error && error[0] !== lastError) reject(new Error(error[1]));
    };
  });
}

async function send(name, value) {
  const sender = stage;
  const isSetting = value !== undefined;
  const answers = Promise.all([command(stage.key, name, value), isSetting && echo(name, value)]);
  say("Sending…");
  showDetail();
  const failure = await answers.then(() => null, (error) => error);
  if (stage !== sender) return false;
  awaited = null;
  say(failure ? `Not changed: ${failure.message}` : isSetting ? "Saved." : "Sent.", Boolean(failure));
  showDetail();
  return !failure;
}

function showHealth({ stats }, { storage, dropped }) {
  const rows = [
    ["Frames a second", stats?.fps.toFixed(1)],
    ["Latency", stats && `${stats.latency_ms.toFixed(1)} ms`],
    ["Frames skipped", stats?.dropped_frames],
    ["Messages waiting", stats?.outbox],
    ["Messages lost", dropped],
    ["Outbox", storage],
  ];
  const list = byId("health");
  rows.flat().forEach((text, index) => {
    setText(list.children[index] ?? list.appendChild(document.createElement(index % 2 ? "dd" : "dt")), `${text ?? "–"}`);
  });
}

export function showDetail() {
  if (!stage) return;
  const camera = fleet.cameras.get(stage.key) ?? {};
  const state = stateOf(stage.key);
  awaited?.(camera);
  setBadge(byId("state"), state);
  byId("controls").disabled = Boolean(awaited) || ["Offline", "Unknown"].includes(state);
  if (!awaited) byId("detection").checked = camera.detection !== false;
  // Only on a change, or the slider would jump back from under the finger.
  const level = camera.sensitivity?.toFixed(2) ?? "";
  if (!awaited && byId("level").textContent !== level) {
    setText(byId("level"), level);
    byId("sensitivity").value = level;
  }
  showHealth(camera, deviceOf(stage.key));
  editor.list();
  stage.draw();
}

export function openDetail(key) {
  setText(byId("title"), titleOf(key));
  say("Drag a corner to move it. Zones and lines go by an object's feet.");
  byId("detail").showModal();
  stage = new Stage(byId("stage"), key, true);
  editor = new Editor(stage, send, say);
  showDetail();
}

byId("close").onclick = () => byId("detail").close();
byId("detail").onclose = () => {
  stage.close();
  stage = editor = awaited = null;
};
byId("detection").onchange = ({ target }) => send("detection", target.checked);
byId("sensitivity").onchange = ({ target }) => {
  setText(byId("level"), target.valueAsNumber.toFixed(2));
  send("sensitivity", target.valueAsNumber);
};
for (const name of ["snapshot", "relearn"]) byId(name).onclick = () => send(name);
