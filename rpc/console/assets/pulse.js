// The pulse is what any one replica can tell without a quorum. It is read every second, whatever the page.

import { CallError, call, callAt, leave, now, source } from "./api.js";
import { dialog } from "./dialog.js";

/** @typedef {{session: Session, status: RaftStatus, elections: Election[], at: number, from: string}} Pulse */

const patienceMs = 3000;
/** How long the page's own replica may be away before the page moves to another's address. */
const graceMs = 3000;

let lastAtHome = performance.now();

/**
 * @param {Session} session
 * @returns {Promise<Pulse>}
 */
export async function readPulse(session) {
  const status = await call("Status", {}, patienceMs);
  const origin = source();
  const { elections } = await call("History", {}, patienceMs);
  // This replica may be the one that is cut off.
  if (!status.leader) leave(origin);
  const other = Object.keys(session.consoles).find((name) => session.consoles[name] === origin);
  return { session, status, elections, at: now(), from: origin === location.origin ? session.replica : (other ?? origin) };
}

/**
 * Moves to the console that answers, once the page's own has gone, so that a reload or a copied link still works.
 * It waits for a quorum, since the figures on the page could not be read again without one.
 * @param {Pulse} pulse
 */
export async function moveIfOrphaned(pulse) {
  const origin = source();
  if (origin === location.origin || !pulse.status.leader) {
    lastAtHome = performance.now();
    return;
  }
  const busy = dialog.open || document.activeElement instanceof HTMLInputElement;
  if (busy || performance.now() - lastAtHome < graceMs) return;
  try {
    await callAt(location.origin, "session", {}, patienceMs);
    lastAtHome = performance.now();
  } catch (thrown) {
    if (!(thrown instanceof CallError && thrown.status === 0)) throw thrown;
    const { code } = await callAt(origin, "link");
    location.replace(`${origin}/#${new URLSearchParams({ code, to: location.hash })}`);
  }
}
