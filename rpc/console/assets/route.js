// All that a page shows follows from the address, as #/section/item?settings, so any view can be linked to.

/** @typedef {Record<string, string | number | undefined>} Settings */
/** @typedef {{section: string, item: string, settings: Record<string, string | undefined>}} Route */

/** @returns {Route} */
export function currentRoute() {
  const [path, query] = location.hash.slice(1).split("?");
  const [, section = "", item = ""] = path.split("/");
  // Unlike decodeURIComponent, this takes any text.
  const decoded = new URLSearchParams(`item=${item}`).get("item") ?? "";
  return { section, item: decoded, settings: Object.fromEntries(new URLSearchParams(query)) };
}

/**
 * @param {string} section
 * @param {string} item
 * @param {Settings} settings of which empty ones are left out
 */
export function href(section, item = "", settings = {}) {
  const query = new URLSearchParams(Object.entries(settings).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));
  return `#/${section}${item && `/${encodeURIComponent(item)}`}${query.size ? `?${query}` : ""}`;
}

/**
 * The present address with other settings, and back on the first page unless they say otherwise.
 * @param {Settings} changes
 */
export function hrefWith(changes) {
  const { section, item, settings } = currentRoute();
  return href(section, item, { ...settings, page: undefined, ...changes });
}

/** @param {Settings} changes */
export function adjust(changes) {
  location.replace(hrefWith(changes));
}

/**
 * The part of a list that a setting such as page=2 picks. Pages count from 0.
 * @param {string | undefined} page
 * @param {number} limit
 */
export function windowOf(page, limit) {
  return { offset: Math.min(Math.max(Math.trunc(Number(page)) || 0, 0), 1e7) * limit, limit };
}
