// Draws one camera: its picture, mask, tracks, poses, zones and lines.

import { fleet, pictureUrl, shapesOf, stateOf } from "./fleet.js";
import { maskPath } from "./mask.js";

const COLOURS = { mask: "#ff2d8799", track: "#ffffff", pose: "#b6ff3d", outline: "#10161b", zones: "#3fe0cb", busy: "#ffc53d", lines: "#8ec5ff" };
const LABEL_HEIGHT = 18;
const JOINT_RADIUS = 2;

export class Stage {
  #picture = null;
  #version = null;
  #isLoading = false;
  #aspect = 4 / 3;
  #width = 0;
  #height = 0;
  /** The shape that is being drawn or moved: its kind, name and points. */
  draft = null;

  constructor(canvas, key, hasHandles = false) {
    Object.assign(this, { canvas, key, hasHandles, pen: canvas.getContext("2d") });
    this.#width = canvas.clientWidth;
    this.resizes = new ResizeObserver(([{ contentRect }]) => {
      this.#width = contentRect.width;
      requestAnimationFrame(() => this.draw());
    });
    this.resizes.observe(canvas);
  }

  /** Frees the pixels of a camera that is out of sight. */
  close() {
    this.resizes.disconnect();
    this.key = this.#picture = null;
    this.canvas.width = this.canvas.height = 0;
  }

  draw() {
    const camera = fleet.cameras.get(this.key);
    if (!camera) return;
    const live = ["Motion", "Tamper"].includes(stateOf(this.key)) && fleet.live.get(this.key);
    this.#load(camera.picture);
    this.#clear(this.#picture ? [this.#picture.width, this.#picture.height] : live?.size);
    if (this.#picture) this.pen.drawImage(this.#picture, 0, 0, this.#width, this.#height);
    if (live?.mask) this.#drawMask(live.mask);
    for (const kind of ["zones", "lines"]) {
      const shapes = shapesOf(this.key, kind);
      if (this.draft?.kind === kind) shapes.set(this.draft.name, this.draft.points);
      for (const [name, points] of shapes) this.#drawShape(kind, name, points, camera.zone?.[name] === true);
    }
    if (live) for (const track of live.objects) this.#drawTrack(track, live.size);
  }

  async #load(version) {
    if (version === undefined || version === this.#version || this.#isLoading) return;
    [this.#version, this.#isLoading] = [version, true];
    const picture = new Image();
    picture.src = pictureUrl(this.key, version);
    const isWhole = await picture.decode().then(() => true, () => false);
    if (isWhole && this.key) this.#picture = picture;
    this.#isLoading = false;
    this.draw();
  }

  #clear(size) {
    if (size) this.#aspect = Math.min(8, Math.max(1 / 4, size[0] / size[1]));
    this.canvas.style.setProperty("--aspect", this.#aspect);
    this.#height = this.#width / this.#aspect;
    const [width, height] = [this.#width, this.#height].map((side) => Math.max(1, Math.round(side * devicePixelRatio)));
    if (this.canvas.width !== width || this.canvas.height !== height) Object.assign(this.canvas, { width, height });
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.pen.clearRect(0, 0, width, height);
    Object.assign(this.pen, { font: "600 12px system-ui, sans-serif", lineWidth: 2, lineJoin: "round", textBaseline: "middle" });
  }

  #drawMask(mask) {
    this.pen.save();
    this.pen.scale(this.#width / mask.size[1], this.#height / mask.size[0]);
    this.pen.fillStyle = COLOURS.mask;
    this.pen.fill((mask.path ??= maskPath(mask)));
    this.pen.restore();
  }

  #drawTrack({ track, box, visible, pose }, size) {
    const [x, y, width, height] = box.map((value, axis) => (value * (axis % 2 ? this.#height : this.#width)) / size[axis % 2]);
    this.pen.strokeStyle = COLOURS.track;
    this.pen.setLineDash(visible ? [] : [5, 4]);
    this.pen.strokeRect(x, y, width, height);
    this.pen.setLineDash([]);
    if (pose && visible) this.#drawPose(pose, box, size);
    this.#drawLabel(pose ? `#${track} · pose ${pose.score.toFixed(2)}` : `#${track}`, x - 1, y - LABEL_HEIGHT, COLOURS.track);
  }

  /** A pose is from an earlier frame, so it moves with the middle of its box. */
  #drawPose({ parts, bones, box: then }, now, size) {
    const { pen } = this;
    const place = (part) =>
      [this.#width, this.#height].map((side, axis) => {
        const moved = now[axis] - then[axis] + (now[axis + 2] - then[axis + 2]) / 2;
        return ((part[axis] + moved) * side) / size[axis];
      });
    const points = parts.map((part) => part && place(part));
    const skeleton = new Path2D();
    for (const [from, to] of bones.map((bone) => bone.map((part) => points[part]))) {
      if (!from || !to) continue;
      skeleton.moveTo(...from);
      skeleton.lineTo(...to);
    }
    for (const [x, y] of points.filter(Boolean)) {
      skeleton.moveTo(x + JOINT_RADIUS, y);
      skeleton.arc(x, y, JOINT_RADIUS, 0, 2 * Math.PI);
    }
    for (const [strokeStyle, lineWidth] of [[COLOURS.outline, 4], [COLOURS.pose, 2]]) {
      Object.assign(pen, { strokeStyle, lineWidth }).stroke(skeleton);
    }
  }

  #drawShape(kind, name, shares, isBusy) {
    const { pen } = this;
    const points = shares.map(([x, y]) => [x * this.#width, y * this.#height]);
    const colour = kind === "zones" && isBusy ? COLOURS.busy : COLOURS[kind];
    pen.beginPath();
    for (const point of points) pen.lineTo(...point);
    pen.closePath();
    Object.assign(pen, { strokeStyle: colour, fillStyle: `${colour}22` });
    pen.fill();
    pen.stroke();
    if (name) this.#drawLabel(name, points[0][0] + 8, points[0][1] + 8, colour);
    if (kind === "lines" && points.length === 2 && this.hasHandles) this.#drawSides(...points);
    pen.fillStyle = "#fff";
    for (const point of this.hasHandles ? points : []) {
      pen.beginPath();
      pen.arc(...point, 5, 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    }
  }

  /** Left and right, as seen from the first point. */
  #drawSides([x0, y0], [x1, y1]) {
    const reach = 16 / (Math.hypot(x1 - x0, y1 - y0) || 1);
    for (const [side, sign] of [["L", -reach], ["R", reach]]) {
      this.#drawLabel(side, (x0 + x1) / 2 - sign * (y1 - y0) - 9, (y0 + y1) / 2 + sign * (x1 - x0) - 9, COLOURS.lines);
    }
  }

  #drawLabel(text, x, y, colour) {
    const width = this.pen.measureText(text).width + 10;
    const left = Math.max(0, Math.min(x, this.#width - width));
    const top = Math.max(0, Math.min(y, this.#height - LABEL_HEIGHT));
    this.pen.fillStyle = colour;
    this.pen.fillRect(left, top, width, LABEL_HEIGHT);
    this.pen.fillStyle = COLOURS.outline;
    this.pen.fillText(text, left + 5, top + LABEL_HEIGHT / 2 + 1);
  }
}
