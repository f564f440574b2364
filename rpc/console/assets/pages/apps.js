import { call, now } from "../api.js";
import { h } from "../dom.js";
import { count, date, duration, extent, memory, word } from "../format.js";
import { href, hrefWith, windowOf } from "../route.js";
import { badge, card, chip, choice, filters, link, muted, pager, searchBox, table } from "../widgets.js";

/** @import {Page} from "../main.js" */

const states = ["RUNNING", "ACCEPTED", "FINISHED", "FAILED", "KILLED"].map((state) => `APP_STATE_${state}`);

/** @param {App} app */
export function progress({ tasks, tasksSucceeded, tasksFailed, containers }) {
  return tasks > 0 && h("div.meter", {},
    h("span.track", {}, Object.entries({ good: tasksSucceeded, bad: tasksFailed, info: containers }).map(([tone, n]) => h("i", { class: tone, style: { width: extent(n, tasks) } }))),
    h("span", {}, `${count(tasksSucceeded)} of ${count(tasks)}`, tasksFailed > 0 && `, ${count(tasksFailed)} failed`));
}

/** @type {Page} */
export async function appsPage({ settings }) {
  const { q, user, queue, order } = settings;
  const shown = windowOf(settings.page, 50);
  const found = await call("SearchApps", { text: q, user, queue, order, state: states.find((state) => word(state) === settings.state), window: shown });
  const empty = q || user || queue || settings.state || shown.offset ? "No app matches." : "There are no apps yet. Start one with: capstan run -- echo hello";
  return ({ session }) => [
    h("div.toolbar", {}, h("h1", {}, "Apps"), searchBox("Search by id, name, user or queue"),
      choice("Sort by", "order", [["newest", "newest"], ["oldest", "oldest"], ["memory", "memory"], ["containers", "containers"], ["pending", "pending"]])),
    h("div.toolbar", { key: "filters" }, filters("state", states, found.states),
      h("nav.chips", { "aria-label": "Other filters" },
        user ? chip({ user: "" }, true, `user ${user} ×`) : chip({ user: session.user }, false, "only mine"),
        queue && chip({ queue: "" }, true, `queue ${queue} ×`))),
    card("List", { aside: muted(`${count(found.total)} found`) }, table(found.apps, (app) => app.id, empty, [
      ["Name", (app) => h("a.clip", { href: href("apps", app.id), title: app.name }, app.name || app.id)],
      ["Id", (app) => h("code.muted", {}, app.id)],
      ["State", (app) => badge(app.state)],
      ["User", (app) => link(hrefWith({ user: app.user }), app.user)],
      ["Queue", (app) => link(hrefWith({ queue: app.queue }), app.queue)],
      ["Tasks done", (app) => progress(app) || muted(app.kind)],
      ["Containers", (app) => count(app.containers), "number"],
      ["Pending", (app) => count(app.pending), "number"],
      ["Memory", (app) => memory(app.used.memoryMb), "number"],
      ["Age", (app) => h("span", { title: date(app.submitted) }, duration(now() - Number(app.submitted))), "number"],
    ]), pager(shown, found.total)),
  ];
}
