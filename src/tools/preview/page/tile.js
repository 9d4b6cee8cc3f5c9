// One source's card. Names, labels and errors come from outside, so they only ever become text.

import { drawMask, drawOutline } from "./shapes.js";

export const whole = (number) => Math.round(number).toLocaleString("en");
export const rate = (number) => (number < 100 ? number.toFixed(1) : whole(number));

/** The hues of saved pictures. */
const colourOf = (classId) => `hsl(${360 * ((0.58 + 0.6180339887 * classId) % 1)} 100% 66%)`;

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** `unit` is the canvas's pixels for one of the page's. The best detection comes first, and lies on top. */
function drawBoxes(context, detections, scale, unit) {
  const { canvas } = context;
  const roomy = canvas.width * canvas.height > 40000 * unit ** 2;
  const boxes = detections.map((found) => ({ ...found, box: found.box.map((at) => at * scale) }));
  context.lineWidth = (roomy ? 2 : 1) * unit;
  for (const draw of [drawMask, drawOutline]) {
    for (const found of [...detections].reverse()) {
      context.strokeStyle = context.fillStyle = colourOf(found.class_id);
      draw(context, found, scale);
    }
  }
  if (!roomy) return; // captions would hide the picture

  const size = (canvas.width > 700 * unit ? 12 : 10) * unit;
  context.font = `600 ${size}px system-ui, sans-serif`;
  context.textBaseline = "middle";
  const taken = [];
  for (const { class_id, label, score, box: [x1, y1, , y2] } of boxes) {
    const text = `${label} ${score.toFixed(2)}`;
    const [width, height] = [context.measureText(text).width + 6 * unit, size + 4 * unit];
    const x = Math.max(0, Math.min(x1 - unit, canvas.width - width));
    const place = [Math.max(0, y1 - height), Math.min(y2, canvas.height - height)]
      .map((y) => ({ x, y, width, height }))
      .find((free) => !taken.some((other) => overlap(free, other)));
    if (!place) continue;
    taken.push(place);
    context.fillStyle = colourOf(class_id);
    context.fillRect(x, place.y, width, height);
    context.fillStyle = "#000";
    context.fillText(text, x + 3 * unit, place.y + height / 2 + unit / 2);
  }
}

/** "3 person, car" */
function tally(detections) {
  const counts = new Map();
  for (const { label } of detections) counts.set(label, (counts.get(label) ?? 0) + 1);
  return [...counts].map(([label, count]) => (count > 1 ? `${count} ${label}` : label)).join(", ");
}

export class Tile {
  /** The serial of the picture shown. */
  seen = 0;
  #status = { width: 0, height: 0 };

  constructor(id) {
    this.id = id;
    this.element = document.querySelector("#tile").content.firstElementChild.cloneNode(true);
    this.#part("button").addEventListener("click", (event) => {
      event.currentTarget.setAttribute("aria-pressed", this.element.classList.toggle("large"));
      this.element.scrollIntoView({ block: "nearest" });
    });
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }

  #write(selector, text) {
    const part = this.#part(selector);
    if (part.textContent !== text) part.textContent = text; // or a selection in it would be lost
  }

  /** The screen's pixels for each of a frame's. */
  #scale(width, height) {
    const room = this.#part("button");
    return Math.min(room.clientWidth / width, room.clientHeight / height) * devicePixelRatio;
  }

  /** The longest side of a picture that fills it. */
  get size() {
    const [width, height] = [this.#status.width || 16, this.#status.height || 9];
    return Math.ceil(Math.max(width, height) * this.#scale(width, height));
  }

  get inView() {
    const { top, bottom } = this.element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  }

  showStatus(status) {
    this.#part(".dropped").classList.toggle("dropping", status.dropped > this.#status.dropped);
    this.#status = status;
    this.element.dataset.state = status.state;
    this.#write(".name", status.name);
    this.#part("h2").title = status.name;
    this.#write(".state", status.state);
    this.#write(".fps", rate(status.fps));
    this.#write(".latency", status.results ? rate(status.latency_ms) : "–");
    this.#part(".delay").title = `Latency: median ${status.latency_p50_ms} ms, p99 ${status.latency_p99_ms} ms`;
    this.#write(".dropped", whole(status.dropped));
    const format = [
      status.width && `${status.width}×${status.height}`,
      status.decoder,
      status.total && `${whole(status.results + status.failures + status.thinned)} of ${whole(status.total)}`,
    ];
    this.#write(".format", format.filter(Boolean).join(" · "));
    this.#showNote();
  }

  #showNote() {
    const { state, error } = this.#status;
    const blank = { opening: "Opening…", running: "Waiting for a frame…", ended: "Ended" }[state];
    this.#write(".note", blank === undefined ? error : this.seen ? "" : blank);
  }

  async showPicture(still, jpeg) {
    const picture = await createImageBitmap(jpeg);
    const scale = this.#scale(still.width, still.height);
    const canvas = this.#part("canvas");
    // At the screen's resolution, so that boxes and labels are sharp on a picture of any size.
    const [width, height] = [still.width, still.height].map((side) => Math.max(1, Math.round(side * scale)));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    context.drawImage(picture, 0, 0, width, height);
    picture.close();
    drawBoxes(context, still.detections, scale, devicePixelRatio);
    this.#write(".found", tally(still.detections));
    this.seen = still.serial;
    this.#showNote();
  }
}
