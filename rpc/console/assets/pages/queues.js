import { call } from "../api.js";
import { historyChart } from "../chart.js";
import { h } from "../dom.js";
import { amount, count, counted, extent, formatOf, memory, resourceNames, size } from "../format.js";
import { adjust, href, hrefWith, windowOf } from "../route.js";
import { badge, card, choice, facts, legend, link, muted, notice, pager, searchBox, table } from "../widgets.js";

/** @import {Child} from "../dom.js" */
/** @import {Page} from "../main.js" */

export const queueLegend = legend([["used", "used"], ["borrowed", "borrowed"], ["pending", "pending"], ["guaranteed", "guaranteed"], ["maximum", "maximum"]]);

/**
 * @param {Queue} queue
 * @param {string} resource
 */
function standing(queue, resource) {
  const [guaranteed, maximum, used, pending] = [queue.guaranteed, queue.maximum, queue.used, queue.pending].map((of) => amount(of, resource));
  return { guaranteed, maximum, used, pending, borrowed: Math.max(used - guaranteed, 0) };
}

/**
 * @param {Queue} queue
 * @param {string} resource
 * @param {Queue | undefined} root whose size is the bar's whole length; without it, the bar has a scale of its own
 */
export function queueBar(queue, resource, root) {
  const figures = standing(queue, resource);
  const { guaranteed, maximum, used, pending, borrowed } = figures;
  const all = root ? Math.max(amount(root.maximum, resource), amount(root.used, resource)) : Math.max(2 * guaranteed, used, Math.min(used + pending, maximum));
  /** @type {(kind: string, from: number, length: number) => Child} */
  const part = (kind, from, length) => length > 0 && h("i", { key: kind, class: kind, style: { left: extent(from, all), width: extent(Math.min(length, all - from), all) } });
  const label = Object.entries(figures).map(([name, value]) => `${name} ${formatOf(resource)(value)}`).join(", ");
  return h("div.bar", { role: "img", "aria-label": label, title: label },
    part("maximum", 0, maximum), part("pending", used, pending), part("used", 0, used - borrowed), part("borrowed", guaranteed, borrowed), part("guaranteed", 0, guaranteed));
}

/** @type {Page} */
export async function queuesPage({ settings }) {
  const { label = "", queue: path = "root", resource = "memory", q = "" } = settings;
  const [{ queues, partitions }, past] = await Promise.all([call("ListQueues", { label, withPending: true }), call("History", { label, queue: path })]);
  const [root] = queues;
  const chosen = queues.find((queue) => queue.path === path);
  const folded = new Set(settings.fold?.split(" "));
  const hidden = [...folded].map((parent) => `${parent}.`);
  const listed = queues.filter((queue) => (q ? queue.path.toLowerCase().includes(q.trim().toLowerCase()) : !hidden.some((prefix) => queue.path.startsWith(prefix))));
  const shown = windowOf(settings.page, 100);
  /** @type {[string, string][]} */
  const scales = [["partition", "the partition"], ["own", "each queue"]];
  // Among many queues, each is too small a part of the partition to be seen.
  if (queues.length > 40) scales.reverse();
  const scale = (settings.scale ?? scales[0][0]) === "own" ? undefined : root;
  /** @type {(name: keyof ReturnType<typeof standing>) => (queue: Queue) => Child} */
  const figure = (name) => (queue) => (standing(queue, resource)[name] ? formatOf(resource)(standing(queue, resource)[name]) : muted("0"));

  /** @param {Queue} queue */
  function branch(queue) {
    const parts = queue.path.split(".");
    const open = !folded.has(queue.path);
    const onclick = () => adjust({ fold: (open ? [...folded, queue.path] : [...folded].filter((other) => other !== queue.path)).join(" "), page: settings.page });
    return h("span.branch", { style: { "--depth": String(q ? 0 : parts.length - 1) } },
      queue.leaf || q ? h("span.fold") : h("button.fold", { "aria-expanded": open, "aria-label": `Queues in ${queue.path}`, onclick }),
      h("a", { href: hrefWith({ queue: queue.path, page: settings.page }), title: queue.path, "aria-current": queue === chosen, onclick: () => scrollTo(0, 0) }, q ? queue.path : parts.at(-1)),
      queue.state !== "RUNNING" && badge(queue.state));
  }

  return () => [
    h("div.toolbar", {}, h("h1", {}, "Queues"), searchBox("Search by path"),
      choice("Partition", "label", partitions.map((each) => [each, each || "default"])),
      choice("Resource", "resource", resourceNames(root.maximum).map((each) => [each, each])),
      choice("Scale to", "scale", scales)),
    chosen ? detail(chosen, past) : notice("warn", "There is no such queue", path),
    card("Tree", { aside: queueLegend }, table(listed.slice(shown.offset, shown.offset + shown.limit), (queue) => queue.path, "No queue matches.", [
      ["Queue", branch],
      ["Use", (queue) => queueBar(queue, resource, scale), "wide"],
      ["Guaranteed", figure("guaranteed"), "number"], ["Used", figure("used"), "number"], ["Borrowed", figure("borrowed"), "number"],
      ["Pending", figure("pending"), "number"], ["Maximum", figure("maximum"), "number"],
      ["Apps", (queue) => link(href("apps", "", { queue: queue.path }), count(queue.activeApps + queue.pendingApps)), "number"],
    ]), pager(shown, listed.length)),
  ];
}

/**
 * @param {Queue} queue
 * @param {Past} past
 */
function detail(queue, past) {
  return card(queue.path, { aside: link(href("apps", "", { queue: queue.path }), counted(queue.activeApps + queue.pendingApps, "app")) },
    h("div.charts", {}, historyChart(past, queue, "memory"), historyChart(past, queue, "vcores"), historyChart(past, queue, "pending")),
    queue.leaf && facts([
      ["State", [badge(queue.state), queue.dynamic && muted(" created automatically")]],
      ["Apps", `${count(queue.activeApps)} active, ${count(queue.pendingApps)} waiting`],
      ["Masters", `${memory(queue.amUsed.memoryMb)} of a limit of ${memory(queue.amLimit.memoryMb)}`],
      ["Reserved", size(queue.reserved)],
    ]));
}
