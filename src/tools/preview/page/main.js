// A browser opens six connections to a host. The page needs two for any number of sources: one asks for the figures,
// the other for the pictures in view. Each asks again only when it has shown the last answer, so nothing queues up.
import { Tile, rate, whole } from "./tile.js";

const LARGEST_PICTURE = 1920;

const grid = document.querySelector("#tiles");
const tiles = [];
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const write = (id, text) => (document.getElementById(id).textContent = text);

async function get(address) {
  const response = await fetch(address, { signal: AbortSignal.timeout(20000) });
  if (!response.ok) throw new Error(`${address}: ${response.status}`);
  return response;
}

function setTiles(count) {
  while (tiles.length > count) tiles.pop().element.remove();
  while (tiles.length < count) {
    tiles.push(new Tile(tiles.length));
    grid.append(tiles.at(-1).element);
  }
  grid.style.setProperty("--columns", Math.max(1, Math.ceil(Math.sqrt(count))));
}

let before = null;

async function showStatus() {
  const status = await (await get("status")).json();
  if (before && status.seconds < before.seconds) {
    setTiles(0); // another run has taken the port
    before = null;
  }
  const sum = (field) => status.sources.reduce((total, source) => total + source[field], 0);
  write("device", status.device);
  write("description", `${status.description}, ${status.precision.toUpperCase()}`);
  write("running", status.sources.filter((source) => source.state === "running").length);
  write("of", `of ${status.sources.length}`);
  write("fps", rate(sum("fps")));
  write("dropped", whole(sum("dropped")));
  write("cores", `of ${100 * status.cores}%`);
  if (before && status.seconds > before.seconds) {
    write("cpu", `${whole((100 * (status.cpu_seconds - before.cpu_seconds)) / (status.seconds - before.seconds))}%`);
  }
  before = status;
  setTiles(status.sources.length);
  for (const source of status.sources) tiles[source.id].showStatus(source);
  await pause(1000);
}

async function showPictures() {
  const inView = tiles.filter((tile) => tile.inView);
  if (inView.length === 0) return pause(100);
  const wishes = inView.map((tile) => `${tile.id}:${tile.seen}:${Math.min(tile.size, LARGEST_PICTURE)}`);
  const bundle = new Uint8Array(await (await get(`pictures?sources=${wishes}`)).arrayBuffer());
  let end = bundle.indexOf(10) + 1;
  const stills = JSON.parse(new TextDecoder().decode(bundle.subarray(0, end)));
  await Promise.all(
    stills.map((still) => {
      const jpeg = new Blob([bundle.subarray(end, (end += still.bytes))], { type: "image/jpeg" });
      return tiles[still.source]?.showPicture(still, jpeg);
    }),
  );
}

/** A hidden tab asks for nothing. */
async function repeat(step, report = () => {}) {
  for (;;) {
    while (document.hidden) await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
    try {
      await step();
      report(true);
    } catch (error) {
      console.warn(error);
      report(false);
      await pause(1000);
    }
  }
}

repeat(showStatus, (well) => (document.querySelector("#lost").hidden = well));
repeat(showPictures);
