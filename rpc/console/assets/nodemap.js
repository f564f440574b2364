// A square for each node, on a canvas, since there may be tens of thousands.

import { bytesOf } from "./api.js";
import { h, visible } from "./dom.js";
import { href } from "./route.js";

/** @typedef {{map: NodeMap, resource: "memory" | "vcores", height: number}} Picture */

/** By the number of a Condition: its word, its colour, and a sign for those who cannot tell colours apart. */
const looks = [
  ["", "off", ""], ["ready", "", ""], ["skipped", "warn", "!"], ["unhealthy", "bad", "×"], ["lost", "bad", "×"], ["draining", "other", "↓"], ["stopped", "off", "–"],
];
const [smallest, named, largest] = [2, 64, 84];

/**
 * @param {NodeMap | undefined} map
 * @param {Picture["resource"]} resource
 * @param {number} height that the map tries to keep within
 */
export function nodeMap(map, resource, height) {
  return map?.names.length ? h("capstan-map", { data: { map, resource, height } }) : h("p.empty", {}, "There are no nodes yet.");
}

class NodeMapElement extends HTMLElement {
  #canvas = document.createElement("canvas");
  #note = document.createElement("p");
  #resized = new ResizeObserver(() => requestAnimationFrame(this.#draw));
  /** @type {Picture | undefined} */
  #picture;
  #cells = { conditions: new Uint8Array(), memory: new Uint8Array(), vcores: new Uint8Array() };
  #grid = { side: 1, columns: 1 };
  /** The name of the node under the pointer or the keys. */
  #chosen = "";

  /** @param {Picture} picture */
  set data(picture) {
    const { map, resource } = picture;
    if (map === this.#picture?.map && resource === this.#picture.resource) return;
    this.#picture = picture;
    this.#cells = { conditions: bytesOf(map.conditions), memory: bytesOf(map.memory), vcores: bytesOf(map.vcores) };
    this.#draw();
  }

  constructor() {
    super();
    const canvas = this.#canvas;
    Object.assign(canvas, { tabIndex: 0, role: "application", ariaLabel: "Map of the nodes. The arrow keys choose one, and Enter opens it." });
    canvas.addEventListener("pointermove", (event) => this.#point(event));
    canvas.addEventListener("pointerleave", () => this.#choose(-1));
    canvas.addEventListener("click", (event) => (this.#point(event), this.#open()));
    canvas.addEventListener("focus", () => canvas.matches(":focus-visible") && this.#choose(Math.max(this.#at(), 0)));
    canvas.addEventListener("blur", () => this.#choose(-1));
    canvas.addEventListener("keydown", (event) => this.#press(event));
    this.#note.ariaLive = "polite";
  }

  connectedCallback() {
    this.replaceChildren(this.#canvas, this.#note);
    this.#resized.observe(this);
    addEventListener("theme", this.#draw);
  }

  disconnectedCallback() {
    this.#resized.disconnect();
    removeEventListener("theme", this.#draw);
  }

  #names = () => this.#picture?.map.names ?? [];
  #at = () => this.#names().indexOf(this.#chosen);

  /** @param {number} at */
  #choose(at) {
    if (at === this.#at()) return;
    this.#chosen = this.#names()[at] ?? "";
    this.#draw();
  }

  /** @param {MouseEvent} event */
  #point({ offsetX, offsetY }) {
    const { side, columns } = this.#grid;
    this.#choose(offsetX < side * columns ? Math.floor(offsetY / side) * columns + Math.floor(offsetX / side) : -1);
  }

  #open() {
    if (this.#chosen) location.hash = href("nodes", this.#chosen);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [{ columns }, last] = [this.#grid, this.#names().length - 1];
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -last, End: last }[event.key];
    if (event.key === "Enter") this.#open();
    if (step === undefined) return;
    event.preventDefault();
    this.#choose(Math.min(Math.max(this.#at() + step, 0), last));
  }

  /**
   * Resolves a colour of the theme, which a canvas cannot.
   * @param {string} css
   */
  #colour(css) {
    this.#canvas.style.color = css;
    return getComputedStyle(this.#canvas).color;
  }

  #draw = () => {
    const [picture, pen, width] = [this.#picture, this.#canvas.getContext("2d"), this.clientWidth];
    if (!picture || !pen || width < largest) return;
    const { names } = picture.map;
    let side = largest;
    while (side > smallest && Math.ceil(names.length / Math.floor(width / side)) * side > picture.height) side--;
    const columns = Math.floor(width / side);
    const height = Math.ceil(names.length / columns) * side;
    this.#grid = { side, columns };
    Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(this.#canvas.style, { width: `${width}px`, height: `${height}px` });
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", font: "600 12px system-ui, sans-serif" });

    const ramp = Array.from({ length: 11 }, (_, step) => this.#colour(`color-mix(in oklab, var(--used) ${step && 20 + 8 * step}%, var(--track))`));
    const fills = looks.map(([, tone]) => tone && this.#colour(`var(--${tone}-fill)`));
    const [ink, paper] = [this.#colour("var(--ink)"), this.#colour("var(--card)")];
    const inner = side < 4 ? side : side - Math.ceil(side / 16);
    /** @type {(at: number) => [number, number]} */
    const corner = (at) => [(at % columns) * side, Math.floor(at / columns) * side];
    names.forEach((name, at) => {
      const [[x, y], condition, percent] = [corner(at), this.#cells.conditions[at], this.#cells[picture.resource][at]];
      pen.fillStyle = fills[condition] || ramp[Math.ceil(percent / 10)];
      pen.fillRect(x, y, inner, inner);
      if (side < 14) return;
      const [word, tone, sign] = looks[condition];
      pen.fillStyle = tone ? "#111" : percent > 70 ? paper : ink;
      if (side < named) return pen.fillText(sign, x + inner / 2, y + inner / 2);
      pen.fillText(visible(name.length > 10 ? `…${name.slice(-9)}` : name), x + inner / 2, y + inner / 2 - 9, inner - 6);
      pen.fillText(tone ? word : `${percent}%`, x + inner / 2, y + inner / 2 + 9, inner - 6);
    });

    const at = this.#at();
    Object.assign(pen, { strokeStyle: ink, lineWidth: 2 });
    if (at >= 0) pen.strokeRect(...corner(at), inner, inner);
    const { conditions, memory, vcores } = this.#cells;
    const note = at < 0 ? "" : visible(`${names[at]}: ${looks[conditions[at]][0]}, ${memory[at]}% of memory and ${vcores[at]}% of vcores in use`);
    if (this.#note.textContent !== note) this.#note.textContent = note;
  };
}

customElements.define("capstan-map", NodeMapElement);
