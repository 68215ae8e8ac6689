"use strict";
// What every view is built from. Strings become text nodes, never markup.

const PAGE_SIZE = 100;
const data = JSON.parse(document.getElementById("data").textContent);

// element("td.number", "12") is <td class="number">12</td>. Children that are absent are left out.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

function button(selector, label, onclick) {
  return Object.assign(element(`button.${selector}`, label), { onclick });
}

function badge(tone, label = tone) {
  return element(`span.badge.${tone}`, label);
}

// A <details> whose content is built when it is first opened.
function disclosure(selector, summary, content, open = false) {
  const node = element(`details.${selector}`, element("summary.row", summary));
  const fill = () => node.children.length === 1 && node.append(...[content()].flat().filter(Boolean));
  node.addEventListener("toggle", fill);
  node.open = open;
  if (open) fill();
  return node;
}

// Draws the first items into `holder`, and gives the button that draws more.
function paged(holder, items, draw) {
  let shown = 0;
  const more = button("more", "", () => {
    holder.append(...items.slice(shown, shown + PAGE_SIZE).flatMap((item, n) => draw(item, shown + n)));
    shown += PAGE_SIZE;
    more.textContent = `Show more (${count(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  });
  more.onclick();
  return more;
}

function list(items, draw) {
  const holder = element("div");
  return [holder, paged(holder, items, draw)];
}

function table(headings, items, draw) {
  const body = element("tbody");
  const head = element("thead", element("tr", headings.map((h) => (h instanceof Node ? h : element("th", h)))));
  return element("div.card.scrolls", element("table", head, body), paged(body, items, draw));
}

function nothing(message) {
  return element("div.card.empty", message);
}

function count(number) {
  return number.toLocaleString("en");
}

function duration(ms) {
  return ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}
