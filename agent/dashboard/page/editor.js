// Drawing, moving and deleting the zones and lines of the open camera.

import { byId, fromTemplate, setText } from "./dom.js";
import { fleet, shapesOf } from "./fleet.js";

const GRIP_PIXELS = 16;
const HINTS = { zones: "Click each corner of the zone, then save it.", lines: "Click both ends of the line, then save it." };

export class Editor {
  #held = null;
  #listed = null;

  /** `send` resolves to whether the camera took the change. */
  constructor(stage, send, say) {
    Object.assign(this, { stage, send, say });
    stage.canvas.onpointerdown = (event) => this.#press(event);
    stage.canvas.onpointermove = (event) => this.#drag(event);
    stage.canvas.onpointerup = stage.canvas.onpointercancel = () => this.#release();
    byId("add-zone").onclick = () => this.#begin("zones");
    byId("add-line").onclick = () => this.#begin("lines");
    byId("cancel").onclick = () => this.#setDraft(null);
    byId("draft").onsubmit = (event) => {
      event.preventDefault();
      this.#saveNew(byId("name").value);
    };
    byId("undo").hidden = true;
    this.#setDraft(null);
  }

  list() {
    const { key } = this.stage;
    const camera = fleet.cameras.get(key) ?? {};
    // A command replaces all the shapes, so none may be sent until the present ones are known.
    byId("add-zone").disabled = !camera.zones;
    byId("add-line").disabled = !camera.lines;
    const shapes = ["zones", "lines"].flatMap((kind) => [...shapesOf(key, kind).keys()].map((name) => [kind, name]));
    if (this.#listed !== JSON.stringify(shapes)) byId("shapes").replaceChildren(...shapes.map((shape) => this.#row(...shape)));
    this.#listed = JSON.stringify(shapes);
    shapes.forEach(([kind, name], index) => {
      const { left = 0, right = 0 } = camera.line?.[name] ?? {};
      const zone = camera.zone?.[name] === true ? "Zone, occupied" : "Zone, empty";
      setText(byId("shapes").children[index].querySelector("small"), kind === "zones" ? zone : `Line, ${left} left, ${right} right`);
    });
  }

  #row(kind, name) {
    const row = fromTemplate("shape");
    setText(row.querySelector("b"), name);
    row.querySelector("button").onclick = () => this.#save(kind, name, undefined);
    return row;
  }

  #setDraft(draft) {
    const isNew = draft?.name === "";
    this.stage.draft = draft;
    this.stage.canvas.classList.toggle("drawing", isNew);
    byId("draft").hidden = !isNew;
    byId("tools").hidden = isNew;
    this.stage.draw();
  }

  #begin(kind) {
    const taken = shapesOf(this.stage.key, kind);
    let number = 1;
    while (taken.has(`${kind.slice(0, -1)}-${number}`)) number++;
    byId("name").value = `${kind.slice(0, -1)}-${number}`;
    this.#setDraft({ kind, name: "", points: [] });
    this.say(HINTS[kind]);
  }

  #locate({ clientX, clientY }) {
    const { left, top, width, height } = this.stage.canvas.getBoundingClientRect();
    const share = (value) => Math.round(1000 * Math.min(1, Math.max(0, value))) / 1000;
    const point = [share((clientX - left) / width), share((clientY - top) / height)];
    return { point, isNear: ([x, y]) => Math.hypot((x - point[0]) * width, (y - point[1]) * height) < GRIP_PIXELS };
  }

  #press(event) {
    if (event.button || byId("controls").disabled) return;
    const { point, isNear } = this.#locate(event);
    const saved = (kind) => [...shapesOf(this.stage.key, kind)].map(([name, points]) => ({ kind, name, points }));
    const draft = this.stage.draft ?? ["zones", "lines"].flatMap(saved).find(({ points }) => points.some(isNear));
    if (!draft) return;
    let index = draft.points.findIndex(isNear);
    if (index < 0) {
      index = draft.kind === "lines" ? Math.min(1, draft.points.length) : draft.points.length;
      draft.points[index] = point;
    }
    this.#held = { index, hasMoved: false };
    this.stage.canvas.setPointerCapture(event.pointerId);
    this.#setDraft(draft);
  }

  #drag(event) {
    if (!this.#held || !this.stage.draft) return;
    this.#held.hasMoved = true;
    this.stage.draft.points[this.#held.index] = this.#locate(event).point;
    this.stage.draw();
  }

  async #release() {
    const [held, { draft }] = [this.#held, this.stage];
    this.#held = null;
    if (!held || !draft?.name) return;
    if (held.hasMoved) await this.#save(draft.kind, draft.name, draft.points);
    this.#setDraft(null);
  }

  async #saveNew(name) {
    const { kind, points } = this.stage.draft;
    if (shapesOf(this.stage.key, kind).has(name)) this.say(`The name ${name} is taken.`, true);
    else if (await this.#save(kind, name, points)) this.#setDraft(null);
  }

  async #save(kind, name, points) {
    const shapes = shapesOf(this.stage.key, kind);
    const before = shapes.get(name);
    if (points) shapes.set(name, points);
    else shapes.delete(name);
    if (!(await this.send(kind, Object.fromEntries(shapes)))) return false;
    Object.assign(byId("undo"), { hidden: false, onclick: () => this.#save(kind, name, before) });
    return true;
  }
}
