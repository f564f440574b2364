import { h } from "./dom.js";
import { amount, count, extent, formatOf, word } from "./format.js";
import { adjust, currentRoute, href, hrefWith } from "./route.js";

/** @import {Child, Children} from "./dom.js" */
/** @import {Settings} from "./route.js" */

/** @type {Record<string, string | undefined>} */
const tones = {
  leader: "info", running: "info", follower: "good", ready: "good", finished: "good", succeeded: "good",
  accepted: "warn", pending: "warn", candidate: "warn", skipped: "warn", preempted: "warn", stopping: "warn", draining: "other",
  failed: "bad", lost: "bad", unhealthy: "bad", unreachable: "bad",
};

/** @param {string} state a word, or the value of an enum */
export const badge = (state) => h("span.badge", { class: tones[word(state)] }, word(state));

/**
 * @param {string} to
 * @param {Children} text
 */
export const link = (to, ...text) => h("a", { href: to }, text);

/** @param {string} name */
export const nodeLink = (name) => name && link(href("nodes", name), name);

/** @param {string} path */
export const queueLink = (path) => link(href("queues", "", { queue: path }), path);

/** @param {Children} text */
export const muted = (...text) => h("span.muted", {}, text);

/**
 * @param {string} title
 * @param {{aside?: Child, live?: boolean}} options a live card needs no quorum, and so is not marked as stale without one
 * @param {Children} content
 */
export function card(title, { aside, live }, ...content) {
  return h("section.card", { key: title, class: live && "live", "aria-label": title }, h("header", {}, h("h2", {}, title), aside), content);
}

/**
 * @param {string} label
 * @param {Child} value
 * @param {Children} notes
 */
export const tile = (label, value, ...notes) => h("div.tile", { key: label }, h("h2", {}, label), h("strong", {}, value), notes);

/** @param {[string, Child][]} pairs of which those without a value are left out */
export function facts(pairs) {
  return h("dl.facts", {}, pairs.map(([name, value]) => (value || value === 0) && h("div", { key: name }, h("dt", {}, name), h("dd", {}, value))));
}

/**
 * @template Row
 * @typedef {[heading: string, cell: (row: Row) => Child, kind?: "number" | "wide" | "text"]} Column
 */

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} keyOf
 * @param {string} empty what to say in the place of no rows
 * @param {Column<Row>[]} columns
 */
export function table(rows, keyOf, empty, columns) {
  if (rows.length === 0) return h("p.empty", {}, empty);
  return h("div.scroll", {}, h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([heading, , kind]) => h("th", { scope: "col", class: kind }, heading)))),
    h("tbody", {}, rows.map((row) => h("tr", { key: keyOf(row) }, columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row))))))));
}

/**
 * @param {{offset: number, limit: number}} shown
 * @param {number} total
 */
export function pager({ offset, limit }, total) {
  const page = offset / limit;
  const last = Math.max(Math.ceil(total / limit) - 1, 0);
  /** @type {(label: string, rel: string, to: number) => Child} */
  const step = (label, rel, to) => h("a.button", { href: hrefWith({ page: to }), rel, "aria-disabled": to === page }, label);
  return (last > 0 || page > 0) && h("nav.pager", { "aria-label": "Pages" },
    muted(`${count(Math.min(offset + 1, total))}–${count(Math.min(offset + limit, total))} of ${count(total)}`),
    step("Previous", "prev", Math.min(Math.max(page - 1, 0), last)), step("Next", "next", Math.min(page + 1, last)));
}

/**
 * @param {Resources} used
 * @param {Resources} capacity
 * @param {string} resource
 */
export function meter(used, capacity, resource) {
  const [part, all, format] = [amount(used, resource), amount(capacity, resource), formatOf(resource)];
  return h("div.meter", {}, h("span.track", {}, h("i", { style: { width: extent(part, all) } })), h("span", {}, `${format(part)} of ${format(all)}`));
}

/** @param {{target: HTMLInputElement}} event */
const search = ({ target }) => adjust({ q: target.value });

/** @param {string} label */
export function searchBox(label) {
  return h("input", { type: "search", maxlength: 80, placeholder: label, "aria-label": label, value: currentRoute().settings.q, oninput: search });
}

/**
 * @param {string} label
 * @param {string} setting
 * @param {[value: string, text: string][]} options of which the first is the default
 */
export function choice(label, setting, options) {
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target }) => adjust({ [setting]: target.value });
  return h("label.choice", { key: setting }, label,
    h("select", { name: setting, value: currentRoute().settings[setting] ?? options[0][0], onchange }, options.map(([value, text]) => h("option", { value }, text))));
}

/**
 * @param {Settings} changes
 * @param {boolean} chosen
 * @param {Children} text
 */
export const chip = (changes, chosen, ...text) => h("a.chip", { href: hrefWith(changes), "aria-current": chosen }, text);

/**
 * Filters by the values of an enum, with the count of each.
 * @param {string} setting
 * @param {string[]} values
 * @param {Counts} counts
 */
export function filters(setting, values, counts) {
  const chosen = currentRoute().settings[setting];
  const all = values.reduce((sum, value) => sum + (counts[value] ?? 0), 0);
  return h("nav.chips", { "aria-label": setting },
    chip({ [setting]: "" }, !chosen, "all", h("b", {}, count(all))),
    values.map((value) => chip({ [setting]: word(value) }, chosen === word(value), word(value), h("b", {}, count(counts[value] ?? 0)))));
}

/** @param {[kind: string, text: string][]} entries */
export const legend = (entries) => h("div.legend", {}, entries.map(([kind, text]) => h("span", {}, h("i", { class: kind }), text)));

/**
 * @param {string} tone
 * @param {Child} title
 * @param {Children} text
 */
export const notice = (tone, title, ...text) => h("div.notice", { class: tone }, h("strong", {}, title), text.map((line) => line && h("p", {}, line)));
