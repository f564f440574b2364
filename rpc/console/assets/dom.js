// Pages describe what they show with h, and patch brings the document into line, so that
// focus, selection and scrolling outlast each refresh. A string only ever becomes a text node.

/** @typedef {Record<string, unknown>} Props */
/** @typedef {{tag: string, props: Props, children: (Shape | string)[]}} Shape */
/** @typedef {Shape | string | number | false | undefined | Children} Child */
/** @typedef {Child[]} Children */

const svgTags = new Set(["svg", "path", "rect", "line", "title"]);
const unseen = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\u115f\u1160\u3164\uffa0]/gu;

/** @type {WeakMap<Node, Shape>} */
const shown = new WeakMap();

/**
 * Writes as an escape each character that could hide text or turn it round.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(unseen, (found) => `\\u${(found.codePointAt(0) ?? 0).toString(16).padStart(4, "0")}`);
}

/**
 * @param {string} selector a tag, and classes after dots
 * @param {Props} props attributes; but `key` tells siblings apart, `style` is an object, and `value`, `data` and `on…` are properties
 * @param {Children} children
 * @returns {Shape}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return { tag, props: { ...props, class: [...classes, props.class].filter(Boolean).join(" ") || undefined }, children: flatten(children) };
}

/**
 * @param {Child} child
 * @returns {(Shape | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === false || child === undefined || child === "") return [];
  return [typeof child === "object" ? child : visible(String(child))];
}

/**
 * @param {Element} parent
 * @param {Child} content
 */
export function patch(parent, content) {
  const wanted = flatten(content);
  const spare = Map.groupBy(parent.childNodes, (node) => identity(shown.get(node) ?? ""));
  const nodes = wanted.map((child) => spare.get(identity(child))?.shift() ?? create(child));
  for (const node of [...spare.values()].flat()) node.remove();
  wanted.forEach((child, at) => {
    const node = nodes[at];
    if (typeof child !== "string") update(/** @type {HTMLElement} */ (node), child);
    else if (node.nodeValue !== child) node.nodeValue = child;
    if (parent.childNodes[at] !== node) parent.insertBefore(node, parent.childNodes[at] ?? null);
  });
}

/** @param {Shape | string} child */
function identity(child) {
  return typeof child === "string" ? "" : `${child.tag} ${child.props.key}`;
}

/** @param {Shape | string} child */
function create(child) {
  if (typeof child === "string") return document.createTextNode("");
  return svgTags.has(child.tag) ? document.createElementNS("http://www.w3.org/2000/svg", child.tag) : document.createElement(child.tag);
}

/**
 * @param {HTMLElement} element
 * @param {Shape} shape
 */
function update(element, shape) {
  const before = shown.get(element)?.props ?? {};
  shown.set(element, shape);
  // A custom element looks after its own content. A select needs its options before its value.
  if (!shape.tag.includes("-")) patch(element, shape.children);
  for (const name of Object.keys({ ...before, ...shape.props })) {
    const value = shape.props[name];
    if (name === "value") {
      if (document.activeElement !== element) Reflect.set(element, name, value ?? "");
    } else if (name !== "key" && value !== before[name]) {
      assign(element, name, value);
    }
  }
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {unknown} value
 */
function assign(element, name, value) {
  if (name === "style") {
    element.removeAttribute(name);
    for (const [property, setting] of Object.entries(value ?? {})) element.style.setProperty(property, setting);
  } else if (name === "data" || name.startsWith("on")) {
    Reflect.set(element, name, value);
  } else if (value === undefined || (value === false && !name.startsWith("aria-"))) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, visible(String(value)));
  }
}

/** @param {string} id of an element of index.html */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
