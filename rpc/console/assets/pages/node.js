import { call, now } from "../api.js";
import { confirmWrite } from "../dialog.js";
import { h } from "../dom.js";
import { duration, resourceNames, size } from "../format.js";
import { href, windowOf } from "../route.js";
import { badge, card, facts, link, meter, muted, notice, pager, table } from "../widgets.js";
import { whyClosed } from "./nodes.js";

/** @import {Child} from "../dom.js" */
/** @import {Page} from "../main.js" */

const graces = { "1 hour": 3_600_000, "10 minutes": 600_000, "1 day": 86_400_000, "no time": 0 };

/** @param {string} node */
function drain(node) {
  let graceMs = graces["1 hour"];
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target }) => (graceMs = Number(target.value));
  confirmWrite(`Drain ${node}?`, [
    h("p", {}, "It will take no new containers, and those that still run after the grace will be stopped."),
    h("label.choice", { key: crypto.randomUUID() }, "Grace", h("select", { onchange }, Object.entries(graces).map(([text, value]) => h("option", { value }, text)))),
  ], "Drain", (requestId) => call("DrainNode", { requestId, node, graceMs }));
}

/** @param {string} node */
function undrain(node) {
  confirmWrite(`Open ${node} again?`, h("p", {}, "It will take new containers."), "Open", (requestId) => call("DrainNode", { requestId, node }));
}

/** @type {Page} */
export async function nodePage({ item, settings }) {
  const shown = windowOf(settings.page, 50);
  const { node, containers } = await call("InspectNode", { node: item, window: shown });
  const draining = Number(node.drainDeadlineMs) > 0;
  /** @type {[string, Child][]} */
  const meters = resourceNames(node.capacity).map((name) => [name, meter(node.used, node.capacity, name)]);
  return ({ session }) => [
    h("div.toolbar", {}, h("h1", {}, link(href("nodes"), "Nodes"), muted(" / "), node.name), badge(node.condition),
      session.role === "admin" && h("button.end", { id: "drain", onclick: () => (draining ? undrain : drain)(node.name) }, draining ? "End the drain…" : "Drain…")),
    node.skipReason && notice("warn", "Why it takes no containers", whyClosed(node)),
    card("Summary", {}, facts([
      ...meters, ["Kind", node.kind], ["Rack", node.rack], ["Partition", node.label || "default"],
      ["Reserved for", node.reservedFor && link(href("apps", node.reservedFor), node.reservedFor)],
      ["Overridden", node.overridden && "an admin has set its label or resources"],
    ]), node.unenforced && h("p.muted", {}, `Limits: ${node.unenforced}`)),
    card("Containers", {}, table(containers, (held) => held.id, "It runs no containers.", [
      ["App", (held) => link(href("apps", held.appId, { log: held.id, node: node.name }), h("code", {}, held.appId))],
      ["Container", (held) => [h("code", {}, held.id), held.master && muted(" master")]], ["Phase", (held) => badge(held.phase)],
      ["Size", (held) => size(held.size)], ["Age", (held) => duration(now() - Number(held.allocated)), "number"],
    ]), pager(shown, node.containers)),
  ];
}
