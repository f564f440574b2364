import { call, now } from "../api.js";
import { confirmWrite } from "../dialog.js";
import { h } from "../dom.js";
import { count, counted, date, duration, size, word } from "../format.js";
import { logPane } from "../logs.js";
import { href, hrefWith, windowOf } from "../route.js";
import { badge, card, chip, choice, facts, link, muted, nodeLink, notice, pager, queueLink, table } from "../widgets.js";
import { progress } from "./apps.js";

/** @import {Child} from "../dom.js" */
/** @import {Page} from "../main.js" */
/** @import {Route} from "../route.js" */
/** @import {Column} from "../widgets.js" */

const pageSize = 20;

/** @type {Page} */
export async function appPage({ item: appId, settings }) {
  const [app, why] = await Promise.all([call("GetApp", { appId }), call("ExplainApp", { appId })]);
  const inside = app.mayInspect ? await lookInside(app, settings) : notice("info", `Only ${app.user} and admins can see its command, containers and logs.`);
  const ended = !["accepted", "running"].includes(word(app.state));
  const kill = () => confirmWrite("Kill this app?", [
    h("b", {}, app.name), h("p", {}, h("code", {}, app.id), ` of ${app.user} will end, with its ${counted(app.containers, "container")}.`),
  ], "Kill", (requestId) => call("KillApp", { requestId, appId }));
  return () => [
    h("div.toolbar", {}, h("h1", {}, link(href("apps"), "Apps"), muted(" / "), h("bdi", {}, app.name || app.id)), badge(app.state),
      !ended && app.mayAdminister && h("button.danger.end", { id: "kill", onclick: kill }, "Kill…")),
    why.reason !== "none" && h("section", { id: "why" },
      notice(why.never ? "bad" : "warn", [why.never ? "Waiting will not help" : "Why it waits", " ", h("code", {}, why.reason)], why.message)),
    app.diagnostics && notice(word(app.state) === "failed" ? "bad" : "info", "Diagnostics", app.diagnostics),
    app.warned > 0 && notice("warn", `${counted(app.warned, "container")} will be preempted, unless the need passes.`),
    card("Summary", { aside: h("code.muted", {}, app.id) }, facts([
      ["User", link(href("apps", "", { user: app.user }), app.user)], ["Queue", queueLink(app.queue)], ["Kind", app.kind], ["Priority", app.priority],
      ["Tasks done", progress(app)], ["Containers", `${count(app.containers)} held, ${count(app.pending)} pending`], ["In use", size(app.used)],
      ["Preempted", app.preempted > 0 && count(app.preempted)], ["Submitted", date(app.submitted)], ["Deadline", date(app.deadline)], ["Finished", date(app.finished)],
      [ended ? "Took" : "Age", duration((Number(app.finished) || now()) - Number(app.submitted))],
    ]), app.command.length > 0 && h("pre.command", { "aria-label": "Command" }, app.command.map(quote).join(" "))),
    inside,
  ];
}

/** @param {string} argument */
const quote = (argument) => (/^[\w@%+=:,./-]+$/.test(argument) ? argument : `'${argument.replaceAll("'", "'\\''")}'`);

/**
 * @param {App} app
 * @param {Route["settings"]} settings
 */
async function lookInside(app, settings) {
  const yarn = app.kind === "yarn";
  // A master may hold containers that it has not started, and those are no runs.
  const list = yarn ? "held" : (settings.list ?? (app.kind === "master" && app.containers > 0 ? "held" : "runs"));
  const shown = windowOf(settings.page, pageSize);
  const [{ attempts, wants, containers }, { runs, total }] = await Promise.all([
    call("InspectApp", { appId: app.id, window: shown }),
    call("ListRuns", { appId: app.id, skip: shown.offset, limit: pageSize, failedOnly: list === "failures" }),
  ]);
  const [containerId, node] = settings.log ? [settings.log, settings.node] : [runs.at(0)?.containerId, runs.at(0)?.node];
  /** @type {(id: string, on: string) => Child} */
  const logLink = (id, on) => (yarn ? h("code", {}, id)
    : h("a", { href: hrefWith({ log: id, node: on, page: settings.page }), "aria-current": id === containerId, onclick: showLogs }, h("code", {}, id)));
  const lists = Object.entries({ runs: "all runs", held: "held now", failures: "failures" }).map(([name, text]) => chip({ list: name }, name === list, text));

  return [
    yarn ? notice("info", "NodeManagers keep its logs", h("code", {}, `yarn logs -applicationId ${app.id}`))
      : containerId && card("Logs", { aside: [h("code.muted", {}, containerId), choice("Show", "stream", [["", "both streams"], ["stdout", "stdout"], ["stderr", "stderr"]])] },
        logPane({ appId: app.id, node: node ?? "", containerId }, settings.stream)),
    attempts.length > 0 && card("Attempts", {}, attemptTable(attempts, yarn)),
    card("Containers", { aside: !yarn && h("nav.chips", { "aria-label": "Which containers" }, lists) },
      wants.map((want) => h("p", {}, badge("pending"), ` ${count(want.count)} × ${size(want.size)}`, want.master && " for its master", want.label && ` in partition ${want.label}`)),
      list === "held" ? table(containers, (held) => held.id, "It holds no containers.", [
        ["Container", (held) => [logLink(held.id, held.node), held.master && muted(" master")]], ["Phase", (held) => badge(held.phase)],
        ["Node", (held) => nodeLink(held.node)], ["Size", (held) => size(held.size)], ["Age", (held) => duration(now() - Number(held.allocated)), "number"],
      ]) : table(runs, (run) => run.containerId, list === "failures" ? "No run has failed." : "Nothing has run yet.", [
        ["Container", (run) => logLink(run.containerId, run.node)], ["Task", (run) => run.task, "number"], ["Try", (run) => run.try, "number"],
        ["State", (run) => badge(run.state)], ["Node", (run) => nodeLink(run.node)],
        ["Exit", (run) => ["succeeded", "failed"].includes(word(run.state)) && run.exitStatus, "number"], ["Diagnostics", (run) => run.diagnostics, "text"],
      ]),
      pager(shown, list === "held" ? app.containers : total)),
  ];
}

const showLogs = () => document.querySelector("capstan-log")?.parentElement?.scrollIntoView({ block: "nearest" });

/**
 * @param {Attempt[]} attempts
 * @param {boolean} detailed
 */
function attemptTable(attempts, detailed) {
  /** @type {Column<Attempt>[]} */
  const columns = [
    ["Attempt", (attempt) => h("code", {}, attempt.id)], ["State", (attempt) => badge(attempt.state)], ["Master on", (attempt) => attempt.node],
    ["Started", (attempt) => date(attempt.started)], ["Finished", (attempt) => date(attempt.finished)], ["Diagnostics", (attempt) => attempt.diagnostics, "text"],
  ];
  return table(attempts, (attempt) => attempt.id, "", detailed ? columns : columns.slice(0, 2));
}
