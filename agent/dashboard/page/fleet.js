// The page's copy of the fleet, and its requests to the server.

const PATIENCE_MS = 10_000;
const PAUSE_MS = 80;
const RETRY_MS = 1000;
const MAX_WATCHED = 64;

export const fleet = { devices: new Map(), cameras: new Map(), live: new Map(), problem: null, ignored: 0 };

export const deviceOf = (key) => fleet.devices.get(key.split("/")[0]) ?? {};

export const pictureUrl = (key, version) => `picture?${new URLSearchParams({ key, version })}`;

export const shapesOf = (key, kind) => new Map(Object.entries(JSON.parse(fleet.cameras.get(key)?.[kind] ?? "{}")));

/** What a camera last said holds only while its device is there. */
export function stateOf(key) {
  const camera = fleet.cameras.get(key) ?? {};
  if (fleet.problem) return "Unknown";
  if (!deviceOf(key).online) return "Offline";
  if (!camera.online) return "No signal";
  if (camera.tamper) return "Tamper";
  if (camera.detection === false) return "Paused";
  if (camera.motion) return "Motion";
  return camera.problems?.length ? "Problem" : "Still";
}

async function post(path, body) {
  const request = { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS) };
  // A relative address would inherit a password that was typed into the page's own, which fetch refuses.
  const response = await fetch(new URL(path, location.origin + location.pathname), request);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const command = (camera, name, value) => post("command", { camera, name, value });

function absorb(news) {
  if (news.afresh) for (const kind of ["devices", "cameras", "live"]) fleet[kind].clear();
  for (const kind of ["devices", "cameras", "live"]) for (const [key, facts] of news[kind]) fleet[kind].set(key, facts);
  for (const key of fleet.live.keys()) if (!fleet.cameras.get(key)?.motion) fleet.live.delete(key);
  fleet.problem = news.problem && `Waiting for the broker (${news.problem}).`;
  fleet.ignored = news.ignored;
}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Calls `show` with each batch of news. A hidden tab gets no animation frame, so it asks for nothing. */
export async function follow(watching, show) {
  let epoch = "";
  let since = 0;
  for (;;) {
    let news;
    const keys = watching().slice(0, MAX_WATCHED);
    for (const key of fleet.live.keys()) if (!keys.includes(key)) fleet.live.delete(key);
    try {
      news = await (await post("news", { epoch, since, watching: keys })).json();
      news.afresh = news.epoch !== epoch;
      ({ epoch, version: since } = news);
      absorb(news);
    } catch {
      fleet.problem = "The dashboard does not answer. Trying again.";
      since = 0;
    }
    show(news ?? { devices: [], cameras: [], events: [], live: [] });
    await sleep(news ? PAUSE_MS : RETRY_MS);
    await new Promise(requestAnimationFrame);
  }
}
