// Signs in, and then keeps the pulse and the present page fresh.

import { asCallError, call, callAt, learn, leave, now, sleep, source, token, tokenKey } from "./api.js";
import { dialog, show } from "./dialog.js";
import { byId, h, patch, visible } from "./dom.js";
import { applyTheme, listenToKeys, sections } from "./keys.js";
import { appPage } from "./pages/app.js";
import { appsPage } from "./pages/apps.js";
import { nodePage } from "./pages/node.js";
import { nodesPage } from "./pages/nodes.js";
import { overviewPage, overviewWithoutLeader } from "./pages/overview.js";
import { queuesPage } from "./pages/queues.js";
import { raftView } from "./pages/raft.js";
import { moveIfOrphaned, readPulse } from "./pulse.js";
import { currentRoute, href } from "./route.js";
import { shell, signedOut } from "./shell.js";
import { link, notice } from "./widgets.js";

/** @import {Child} from "./dom.js" */
/** @import {Pulse} from "./pulse.js" */
/** @import {Route} from "./route.js" */
/** @typedef {(pulse: Pulse) => Child} View */
/** @typedef {(route: Route) => Promise<View>} Page reads what it needs from the leader */

const pulseMs = 1000;
const refreshMs = 2000;
const overdueMs = 4000;
const keptViews = 20;

/** @type {Record<string, Page | undefined>} */
const pages = { "": overviewPage, apps: appsPage, "apps/": appPage, queues: queuesPage, nodes: nodesPage, "nodes/": nodePage };

/**
 * The last that was read for each address, to be shown while the next is on its way, or cannot be had.
 * @type {Map<string, {view: View, at: number, place: string}>}
 */
const views = new Map();
/** @type {Pulse | undefined} */
let pulse;
let offline = false;
let trouble = "";
/** Ends the wait for the next refresh. */
let wake = () => {};

/** @param {Route} route */
const placeOf = ({ section, item }) => `${section}/${item}`;

function render() {
  if (!pulse) return;
  const route = currentRoute();
  const fresh = pulse.status.leader && !offline && !trouble;
  // What was read with other settings may stand in, but only while the right thing is on its way.
  const read = views.get(location.hash) ?? (fresh ? [...views.values()].findLast(({ place }) => place === placeOf(route)) : undefined);
  const blank = route.section === "" && !fresh ? overviewWithoutLeader : () => fresh && h("p.empty", {}, "Loading…");
  const view = route.section === "raft" ? raftView : (read?.view ?? blank);
  document.title = visible([route.item, sections.find(({ name }) => name === route.section)?.title, "Capstan"].filter(Boolean).join(" · "));
  patch(byId("page"), shell({ pulse, offline, trouble, readAt: read?.at ?? 0 }, view(pulse), signOut));
}

/** @param {string} reason */
function end(reason) {
  token.drop();
  pulse = undefined;
  views.clear();
  dialog.close();
  document.title = "Sign in · Capstan";
  patch(byId("page"), signedOut(reason));
}

async function signOut() {
  try {
    await call("sign-out");
  } catch (thrown) {
    const { status, message } = asCallError(thrown);
    end("");
    if (status !== 401) show("Signed out of this browser only", h("p", {}, `${message}, so your other sessions go on.`));
    return;
  }
  end("you have signed out");
}

/**
 * @param {string} title
 * @param {string} message
 * @returns {View}
 */
const refusal = (title, message) => () => notice("warn", title, message, link(href(currentRoute().section in pages ? currentRoute().section : ""), "Start again"));

async function readPage() {
  const [address, route] = [location.hash, currentRoute()];
  const name = route.section + (route.item && "/");
  let view = refusal("There is no such page", address);
  try {
    view = (Object.hasOwn(pages, name) && (await pages[name]?.(route))) || view;
  } catch (thrown) {
    const { status, passing, message } = asCallError(thrown);
    if (passing || status === 401) {
      trouble = message;
      return;
    }
    view = refusal("This cannot be shown", message);
  }
  trouble = "";
  views.delete(address);
  views.set(address, { view, at: now(), place: placeOf(route) });
  for (const old of [...views.keys()].slice(0, -keptViews)) views.delete(old);
}

/** Reads one page at a time, and rests for longer the longer that took, so that a slow cluster is asked less. */
async function keepPageFresh() {
  while (token.get()) {
    const woken = new Promise((resolve) => (wake = () => resolve(undefined)));
    const began = performance.now();
    const overdue = setTimeout(() => (trouble = "The leader is slow to answer."), overdueMs);
    if (pulse?.status.leader && !document.hidden) await readPage();
    clearTimeout(overdue);
    render();
    await Promise.race([woken, sleep(trouble ? pulseMs : Math.max(refreshMs, Math.min(5 * (performance.now() - began), 10_000)))]);
  }
}

/** @param {Session} session */
async function keepPulse(session) {
  for (; token.get(); await sleep(pulseMs)) {
    if (pulse && document.hidden) continue;
    try {
      const [before, read] = [pulse?.status.leader, await readPulse(session)];
      if (!token.get()) return;
      [pulse, offline] = [read, false];
      if (read.status.leader !== before) wake();
      render();
      await moveIfOrphaned(read);
    } catch (thrown) {
      const { status, message } = asCallError(thrown);
      if (status === 401) return token.get() ? end(message) : undefined;
      // A replica that answers only with errors is no better than one that is silent.
      if (status !== 0) leave(source());
      offline = status === 0 || now() - (pulse?.at ?? 0) > overdueMs;
      if (!pulse) patch(byId("page"), h("main.gate", {}, notice("bad", "The cluster's status cannot be read.", message, "The page keeps trying.")));
      render();
    }
  }
}

/** Trades the code of a sign-in link for a session, having first taken it out of the address. */
async function useLink() {
  const given = new URLSearchParams(location.hash.slice(1));
  const [code, to] = [given.get("code"), given.get("to")];
  history.replaceState(null, "", to?.startsWith("#/") ? to : href(""));
  token.set((await callAt(location.origin, "sign-in", { code })).token);
}

const atLink = () => location.hash.startsWith("#code=");

async function start() {
  applyTheme();
  listenToKeys();
  addEventListener("storage", ({ key }) => (key === tokenKey ? location.reload() : applyTheme()));
  addEventListener("hashchange", () => (atLink() ? location.reload() : (render(), wake())));
  for (const event of ["changed", "visibilitychange"]) addEventListener(event, () => wake());
  try {
    if (atLink()) await useLink();
    if (!token.get()) return end("");
    const session = await callAt(location.origin, "session");
    learn(session);
    void Promise.all([keepPulse(session), keepPageFresh()]);
  } catch (thrown) {
    // The token stays: a link that is opened twice must not end the session that it began.
    patch(byId("page"), signedOut(asCallError(thrown).message));
  }
}

await start();
