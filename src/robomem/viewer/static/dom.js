// A small virtual DOM: `h` describes elements, and `render` patches the page. Elements are
// reused, so focus, typed text, open <details> and playing clips survive updates. A string always
// becomes a text node: nothing here parses HTML.

const SVG = "http://www.w3.org/2000/svg";
const TEXT = "#text";
const descriptions = new WeakMap();

class Description {
  constructor(selector, props, children) {
    Object.assign(this, { selector, props, children });
  }
}

/** Describes an element: `h("a.chip", {href}, "Ana")`. The `key` prop identifies a list item. */
export function h(selector, ...children) {
  const props = children[0]?.constructor === Object ? children.shift() : {};
  return new Description(selector, props, children);
}

export function render(parent, ...children) {
  const focused = document.activeElement;
  updateChildren(parent, children);
  if (focused?.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

function updateChildren(parent, children) {
  const wanted = children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Description ? child : new Description(TEXT, {}, child)));
  const spare = Map.groupBy(parent.childNodes, (node) => identity(descriptions.get(node)));
  const nodes = wanted.map((each) => spare.get(identity(each))?.shift() ?? create(parent, each));
  for (const node of [...spare.values()].flat()) node.remove();

  let next = parent.firstChild;
  nodes.forEach((node, index) => {
    update(node, wanted[index]);
    if (node === next) next = node.nextSibling;
    else if (node.isConnected && parent.moveBefore) parent.moveBefore(node, next);
    else parent.insertBefore(node, next);
  });
}

function identity(description) {
  return `${description?.selector} ${description?.props.key}`;
}

function create(parent, { selector }) {
  if (selector === TEXT) return document.createTextNode("");
  const [tag] = selector.split(".");
  const isDrawing = tag === "svg" || parent.namespaceURI === SVG;
  return isDrawing ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function update(node, description) {
  const { selector, props, children } = description;
  const before = descriptions.get(node)?.props ?? {};
  descriptions.set(node, description);
  if (selector === TEXT) {
    if (node.data !== String(children)) node.data = children;
    return;
  }
  const classes = [...selector.split(".").slice(1), props.class].filter(Boolean).join(" ");
  if (classes !== (node.getAttribute("class") ?? "")) node.setAttribute("class", classes);
  updateChildren(node, children);
  for (const name of Object.keys({ ...before, ...props })) {
    if (name !== "key" && name !== "class" && props[name] !== before[name]) {
      setProp(node, name, props[name]);
    }
  }
}

function setProp(node, name, value) {
  if (name.startsWith("on")) node[name] = value;
  else if (name === "style")
    Object.entries(value).forEach((pair) => node.style.setProperty(...pair));
  else if (name === "value") setValue(node, value ?? "");
  else if (name.startsWith("aria-") && value != null) node.setAttribute(name, value);
  else if (value == null || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}

function setValue(field, value) {
  const isBeingTypedIn = field === document.activeElement && field.type !== "range";
  if (!isBeingTypedIn) field.value = value;
}
