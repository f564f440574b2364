import { call } from "../api.js";
import { historyChart } from "../chart.js";
import { h } from "../dom.js";
import { amount, count, counted, memory, share } from "../format.js";
import { nodeFindings, raftFindings, tolerance, verdict } from "../health.js";
import { nodeMap } from "../nodemap.js";
import { href } from "../route.js";
import { card, link, meter, muted, queueLink, table, tile } from "../widgets.js";
import { queueBar, queueLegend } from "./queues.js";
import { replicaList } from "./raft.js";

/** @import {Page, View} from "../main.js" */

const shownQueues = 6;

/** @type {(queue: Queue) => number} */
const demand = (queue) => amount(queue.used, "memory") + amount(queue.pending, "memory");

/** @type {View} */
export function overviewWithoutLeader(pulse) {
  return [verdict(pulse.status, raftFindings(pulse.status), "Replication", tolerance(pulse.status)), replicaList(pulse)];
}

/** @type {Page} */
export async function overviewPage() {
  const [nodes, apps, { queues, partitions }, past] = await Promise.all([
    call("SearchNodes", { withMap: true }), call("SearchApps"), call("ListQueues", { withPending: true }), call("History", { queue: "root" }),
  ]);
  const [root] = queues;
  const busiest = queues.filter((queue) => queue.leaf).toSorted((a, b) => demand(b) - demand(a)).slice(0, shownQueues);
  const scope = partitions.length > 1 && muted("default partition");
  const ready = nodes.conditions.CONDITION_READY ?? 0;
  /** @type {(state: string) => number} */
  const appsIn = (state) => apps.states[`APP_STATE_${state.toUpperCase()}`] ?? 0;
  /** @type {(label: string, resource: string) => import("../dom.js").Child} */
  const use = (label, resource) => tile(label, `${Math.round(100 * share(amount(nodes.used, resource), amount(nodes.capacity, resource)))}%`, meter(nodes.used, nodes.capacity, resource));

  return (pulse) => [
    verdict(pulse.status, [...raftFindings(pulse.status), ...(pulse.status.leader ? nodeFindings(nodes) : [])], "The cluster", tolerance(pulse.status)),
    h("section.tiles", {},
      tile("Nodes ready", link(href("nodes"), count(ready)), muted(`of ${count(nodes.total)}`)),
      tile("Apps running", link(href("apps", "", { state: "running" }), count(appsIn("running"))),
        h("span", {}, link(href("apps", "", { state: "accepted" }), `${count(appsIn("accepted"))} waiting`), muted(" · "),
          link(href("apps", "", { state: "failed" }), `${count(appsIn("failed"))} failed`))),
      tile("Containers", count(nodes.containers), link(href("apps", "", { order: "pending" }), `${count(apps.pending)} pending`)),
      use("Memory", "memory"), use("Vcores", "vcores")),
    h("div.columns", {},
      card("Recent use", { aside: scope }, h("div.charts", {}, historyChart(past, root, "memory"), historyChart(past, root, "pending"))),
      replicaList(pulse)),
    h("div.columns", { key: "lower" },
      card("Busiest queues", { aside: queueLegend }, table(busiest, (queue) => queue.path, "There are no leaf queues.", [
        ["Queue", (queue) => queueLink(queue.path)],
        ["Memory", (queue) => queueBar(queue, "memory", queues.length > 40 ? undefined : root), "wide"],
        ["Used", (queue) => memory(queue.used.memoryMb), "number"],
        ["Apps", (queue) => count(queue.activeApps + queue.pendingApps), "number"],
      ])),
      card("Nodes", { aside: muted(`memory in use on ${counted(nodes.total, "node")}`) }, nodeMap(nodes.map, "memory", 250))),
  ];
}
