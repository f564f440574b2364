import { asCallError, requestId } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { notice } from "./widgets.js";

/** @import {Child} from "./dom.js" */

export const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

/**
 * @param {string} title
 * @param {Child} content
 * @param {Child} action a button beside the one that closes
 */
export function show(title, content, action = false) {
  patch(dialog, [
    h("h2", { id: "dialog-title" }, title), content,
    h("footer", {}, h("button", { onclick: () => dialog.close() }, action ? "Cancel" : "Close"), action),
  ]);
  if (!dialog.open) dialog.showModal();
}

/**
 * Asks before a write. A second try has the same request id, and so cannot take effect twice.
 * @param {string} title
 * @param {Child} content
 * @param {string} verb
 * @param {(id: object) => Promise<unknown>} write
 */
export function confirmWrite(title, content, verb, write) {
  const id = requestId();
  /** @type {(note: Child) => void} */
  const ask = (note) => show(title, [content, h("div", { role: "alert" }, note)], h("button.danger", { onclick }, verb));
  async function onclick() {
    ask(h("p.muted", {}, "Waiting for the cluster…"));
    try {
      await write(id);
      dialog.close();
      dispatchEvent(new Event("changed"));
    } catch (thrown) {
      const { passing, message } = asCallError(thrown);
      if (dialog.open) ask(notice("bad", passing ? "The outcome is unknown; it is safe to try again" : "Refused", message));
    }
  }
  ask(false);
}
