/** @typedef {number | Int64} Amount */

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const calendar = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });

/** @param {Amount} n */
export const count = (n) => whole.format(Number(n));

/**
 * @param {Amount} n
 * @param {string} noun
 */
export const counted = (n, noun) => `${count(n)} ${noun}${Number(n) === 1 ? "" : "s"}`;

/** @param {Amount} mb */
export function memory(mb) {
  const units = ["MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(Number(mb), 1)) / 10), units.length - 1);
  return Number(mb) === 0 ? "0" : `${short.format(Number(mb) / 1024 ** power)} ${units[power]}`;
}

/** @param {Amount} n */
export const bytes = (n) => memory(Number(n) / 2 ** 20);

/** @param {Amount} ms */
export function duration(ms) {
  const seconds = Math.max(Number(ms), 0) / 1000;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${short.format(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

/** @param {Amount} unixMs */
export const time = (unixMs) => clock.format(Number(unixMs));

/** @param {Amount} unixMs */
export const date = (unixMs) => (Number(unixMs) ? calendar.format(Number(unixMs)) : "");

/**
 * @param {Amount} part
 * @param {Amount} all
 */
export const share = (part, all) => (Number(all) > 0 ? Math.min(Math.max(Number(part) / Number(all), 0), 1) : 0);

/**
 * A share as a length in CSS.
 * @param {Amount} part
 * @param {Amount} all
 */
export const extent = (part, all) => `${100 * share(part, all)}%`;

/**
 * Turns APP_STATE_RUNNING into running.
 * @param {string} value of an enum
 */
export const word = (value) => value.slice(value.lastIndexOf("_") + 1).toLowerCase();

/**
 * @param {Resources} resources
 * @param {string} name "memory", "vcores", or that of another resource
 */
export function amount(resources, name) {
  return Number(name === "memory" ? resources.memoryMb : name === "vcores" ? resources.vcores : (resources.named[name] ?? 0));
}

/** @param {string} name of a resource */
export const formatOf = (name) => (name === "memory" ? memory : count);

/** @param {Resources} resources */
export const resourceNames = (resources) => ["memory", "vcores", ...Object.keys(resources.named).toSorted()];

/** @param {Resources} resources */
export function size(resources) {
  const named = Object.entries(resources.named).map(([name, n]) => `${n} ${name}`);
  return Number(resources.memoryMb) ? [memory(resources.memoryMb), counted(resources.vcores, "vcore"), ...named].join(", ") : "";
}
