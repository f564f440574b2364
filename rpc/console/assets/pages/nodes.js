import { call } from "../api.js";
import { h } from "../dom.js";
import { count, date, word } from "../format.js";
import { nodeMap } from "../nodemap.js";
import { windowOf } from "../route.js";
import { badge, card, choice, filters, legend, meter, muted, nodeLink, pager, searchBox, table } from "../widgets.js";

/** @import {Page} from "../main.js" */

const conditions = ["READY", "SKIPPED", "UNHEALTHY", "LOST", "DRAINING", "STOPPED"].map((condition) => `CONDITION_${condition}`);

/**
 * Why a node takes no containers, if it does not.
 * @param {ClusterNode} node
 */
export function whyClosed({ state, skipReason, drainDeadlineMs }) {
  if (skipReason === "draining") return `its containers may run until ${date(drainDeadlineMs)}`;
  /** @type {Record<string, string | undefined>} */
  const ends = {
    lost: "it was silent for so long that its containers were given up", shutdown: "it was shut down",
    unhealthy: "its NodeManager reports that it is unhealthy", decommissioned: "it was decommissioned",
  };
  return ends[word(state)] ?? skipReason;
}

/** @type {Page} */
export async function nodesPage({ settings }) {
  const shown = windowOf(settings.page, 50);
  const condition = conditions.find((each) => word(each) === settings.condition);
  const found = await call("SearchNodes", { text: settings.q, order: settings.order, condition, window: shown, withMap: true });
  const empty = settings.q || condition || shown.offset ? "No node matches." : "There are no nodes yet. Start one with: capstan agent";
  return () => [
    h("div.toolbar", {}, h("h1", {}, "Nodes"), searchBox("Search by name, rack or label"),
      choice("Colour by", "colour", [["memory", "memory"], ["vcores", "vcores"]]),
      choice("Sort by", "order", [["trouble", "trouble first"], ["name", "name"], ["memory", "memory"], ["containers", "containers"]])),
    filters("condition", conditions, found.conditions),
    found.total > 0 && card("Map", { aside: legend([["ramp", "empty to full"], ["warn", "skipped"], ["bad", "lost or unhealthy"], ["other", "draining"], ["off", "stopped"]]) },
      nodeMap(found.map, settings.colour === "vcores" ? "vcores" : "memory", 340)),
    card("List", { aside: muted(`${count(found.total)} found`) }, table(found.nodes, (node) => node.name, empty, [
      ["Name", (node) => nodeLink(node.name)],
      ["Condition", (node) => badge(node.condition)],
      ["Memory", (node) => meter(node.used, node.capacity, "memory")],
      ["Vcores", (node) => meter(node.used, node.capacity, "vcores")],
      ["Containers", (node) => count(node.containers), "number"],
      ["Rack", (node) => node.rack], ["Label", (node) => node.label],
      ["Why it is closed", whyClosed, "text"],
    ]), pager(shown, found.total)),
  ];
}
