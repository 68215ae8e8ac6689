"use strict";
// A view is a tree of parts. `draw` makes nodes of it and `textOf` reads it, so search finds what a view shows.
// Strings become text nodes, never markup.

const PAGE_SIZE = 100;
const SHAPES = new Set(["svg", "line", "rect", "text", "title"]);
const data = JSON.parse(document.getElementById("data").textContent);

// `later` gives the content that is drawn only on request.
class Part {
  constructor(selector, attributes, children, later) {
    Object.assign(this, { selector, attributes, children, later });
  }
}

// element("td.number", { title: "Count" }, "12") is <td class="number" title="Count">12</td>.
function element(selector, ...children) {
  return new Part(selector, children[0]?.constructor === Object ? children.shift() : {}, children);
}

// Gives a list of nodes. Children and attributes that are absent are left out.
function draw(part) {
  if (Array.isArray(part)) return part.flatMap(draw);
  if (!(part instanceof Part)) return part ? [part] : [];
  const [tag, ...classes] = part.selector.split(".");
  const node = SHAPES.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(part.attributes)) {
    if (typeof value === "function") node.addEventListener(name, () => value(node));
    else if (value || value === 0) node.setAttribute(name, value);
  }
  for (const child of draw(part.children)) node.append(child);
  return [node];
}

// Without the labels of buttons and links, which every result has.
function textOf(part) {
  if (Array.isArray(part)) return part.map(textOf).join("");
  if (!(part instanceof Part)) return part || "";
  return /^(a|button)\b/.test(part.selector) ? "" : `${textOf(part.children)}${textOf(part.later?.())}`;
}

function button(selector, label, click) {
  return element(`button.${selector}`, { click }, label);
}

// For our own advice, which has its commands in backticks.
function withCode(text) {
  return text.split("`").map((words, number) => (number % 2 ? element("code", words) : words));
}

function badge(tone, label = tone) {
  return element(`span.badge.${tone}`, label);
}

// A <details> whose content is drawn when it is first opened. The address knows it by `key`.
function disclosure(selector, key, summary, content, isOpenAtFirst = false) {
  const open = isOpen(key, isOpenAtFirst);
  const toggle = (node) => {
    if (node.children.length === 1) node.append(...draw(content()));
    scrollToMarks(node);
    if (node.isConnected) noteOpen(key, node.open, isOpenAtFirst);
  };
  const children = [element("summary.row", { "data-key": key }, summary), open && content()];
  return new Part(`details.${selector}`, { open, toggle }, children, open ? null : content);
}

// The first items in a holder, and the button that adds more.
function paged(holder, key, items, partOf) {
  const parts = (from, to) => items.slice(from, to).map((item, number) => partOf(item, from + number));
  const label = () => `Show more (${count(items.length - shown)} left)`;
  let shown = PAGE_SIZE * pagesShown(key);
  const more = (node) => {
    const added = draw(parts(shown, (shown += PAGE_SIZE)));
    node.parentNode.querySelector(holder).append(...added);
    noteMore(key);
    focusOn(added[0]);
    node.textContent = label();
    node.hidden = shown >= items.length;
  };
  return [new Part(holder, {}, parts(0, shown), () => parts(shown)), shown < items.length && button("more", label(), more)];
}

function list(key, items, partOf) {
  return element("div", paged("div", key, items, partOf));
}

// `cellsOf` gives a cell for each heading. On a narrow screen, a cell stands under its own heading.
function table(headings, items, cellsOf, key = "rows") {
  const row = (item) => {
    const cells = cellsOf(item).map((cell, number) => element("td", { "data-heading": headings[number] }, cell));
    return element("tr", cells);
  };
  const [body, more] = paged("tbody", key, items, row);
  const head = element("thead", element("tr", headings.map((heading) => element("th", heading))));
  return element("div.card", element("table", head, body), more);
}

function focusOn(node) {
  const target = node.matches("a, button, summary") ? node : (node.querySelector(":scope > summary") ?? node);
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus();
}

function nothing(message) {
  return element("div.card.empty", message);
}

function capitalized(word) {
  return word[0].toUpperCase() + word.slice(1);
}

function count(number) {
  return number.toLocaleString("en");
}

function duration(ms) {
  return ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}
