import { h } from "./dom.js";
import { count, extent, formatOf, time } from "./format.js";

const columns = 60;
const [width, height] = [600, 100];

/**
 * A step chart of a queue's history, which ends with how it stands now.
 * @param {Past} past
 * @param {Queue} queue
 * @param {"memory" | "vcores" | "pending"} what
 */
export function historyChart(past, queue, what) {
  const field = /** @type {const} */ ({ memory: "memoryMb", vcores: "vcores", pending: "pendingContainers" })[what];
  const [latest, guarantee] = field === "pendingContainers" ? [Number(queue[field]), 0] : [Number(queue.used[field]), Number(queue.guaranteed[field])];
  const title = { memory: "Memory in use", vcores: "Vcores in use", pending: "Pending containers" }[what];
  const format = what === "pending" ? count : formatOf(what);
  const [start, end] = [Number(past.since), Math.max(Number(past.now), Number(past.since) + 1)];
  const points = [...past.samples.map((sample) => ({ at: Math.max(Number(sample.at), start), value: Number(sample[field]) })), { at: end, value: latest }];
  const peak = Math.max(...points.map((point) => point.value));
  const top = roundUp(Math.max(1.05 * peak, guarantee));

  /** @type {(value: number) => number} */
  const y = (value) => height * (1 - value / top);
  const steps = points.map(({ at, value }) => `H${Math.min((width * (at - start)) / (end - start), width)}V${y(value)}`).join("");
  const readings = Array.from({ length: columns }, (_, column) => {
    const at = start + ((end - start) * (column + 1)) / columns;
    const value = points.findLast((point) => point.at <= at)?.value ?? 0;
    return h("rect", { x: (column * width) / columns, width: width / columns, height }, h("title", {}, `${time(at)}: ${format(value)}`));
  });
  return h("figure.chart", { key: what, class: what, "data-samples": past.samples.length },
    h("figcaption", {}, title, h("b", {}, format(latest))),
    h("div.axis-y", {}, [top, top / 2, 0].map((value) => h("span", {}, format(value)))),
    h("div.plot", {},
      h("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": `${title} since ${time(start)}: at most ${format(peak)}` },
        h("path.grid", { d: `M0 0H${width}M0 ${height / 2}H${width}M0 ${height}H${width}` }),
        h("path.area", { d: `M0 ${height}${steps}V${height}Z` }), h("path.line", { d: `M0 ${height}${steps}` }), readings),
      guarantee > 0 && h("span.mark", { style: { bottom: extent(guarantee, top) } }, queue.path === "root" ? "capacity" : "guaranteed")),
    h("div.axis-x", {}, [start, (start + end) / 2, end].map((at) => h("span", {}, time(at)))));
}

/**
 * The next number that halves evenly, and reads well in binary units.
 * @param {number} value
 */
function roundUp(value) {
  const step = Math.max(2 ** (Math.floor(Math.log2(Math.max(value, 1))) - 2), 2);
  return Math.max(Math.ceil(value / step), 1) * step;
}
