// The tabs, the search box and the filters. `render` draws whatever the address names.

const FACETS = {
  status: (result) => [result.status],
  kind: (result) => [result.kind],
  tag: (result) => result.tags,
  operation: (result) => [result, ...result.calls, ...(result.unanswered ?? [])].map((each) => each.operation).filter(Boolean),
};
const FILTERS = ["search", "case", ...Object.keys(FACETS)];
const TABS = [
  { name: "failures", view: causesView, controls: [...FILTERS, "sort"], has: data.causes.length },
  { name: "results", view: resultsView, controls: FILTERS, has: true },
  { name: "coverage", view: coverageView, has: data.coverage.length },
  { name: "latency", view: latencyView, controls: FILTERS, has: data.results.length },
  { name: "requirements", view: requirementsView, has: data.requirements.length },
  { name: "suspected", view: suspectedView, has: data.results.some((result) => result.suspected) },
  { name: "leftovers", view: leftoversView, has: data.leftovers.length },
].filter((tab) => tab.has);

const byId = (id) => document.getElementById(id);
const view = byId("view");

function facetSelect(name) {
  const values = [...new Set(data.results.flatMap(FACETS[name]))].sort();
  const options = values.map((value) => element("option", { value }, value));
  return element("select", { id: name, "aria-label": name }, element("option", capitalized(name)), options);
}

function currentFilter() {
  const words = (address.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = Object.keys(FACETS).filter((name) => address.get(name));
  const textIn = (result) => (result.text ??= `${result.id} ${result.headline ?? ""} ${textOf(resultRow(result))}`.toLowerCase());
  const isFound = (text) => words.every((word) => text.includes(word));
  return {
    text: (read) => !words.length || isFound(read().toLowerCase()),
    result: (result, heading = "") =>
      (address.get("case") ?? result.id) === result.id &&
      chosen.every((name) => FACETS[name](result).includes(address.get(name))) &&
      words.every((word) => heading.includes(word) || textIn(result).includes(word)),
  };
}

function render() {
  const tab = TABS.find(({ name }) => name === address.get("tab")) ?? TABS[0];
  TABS.forEach((each, number) => byId("tabs").children[number].setAttribute("aria-current", each === tab));
  for (const control of document.querySelectorAll("#filters :is(input, select)")) {
    const value = address.get(control.id) ?? "";
    // A link may name a value that no result has, such as an operation that nothing called.
    if (control.options && ![...control.options].some((option) => option.value === value)) control.add(new Option(value, value));
    if (control.value !== value) control.value = value;
    control.hidden = !(tab.controls ?? ["search"]).includes(control.id);
  }
  byId("clear").hidden = !FILTERS.some((name) => address.has(name));
  byId("clear").href = fragmentOf({ tab: tab.name });
  view.replaceChildren(...draw(tab.view(currentFilter())));
  scrollToMarks(view);
}

function links() {
  return [...document.querySelectorAll("a")];
}

// Back returns to the link that was followed, and a copied address leads to what was opened last.
function arrive() {
  readAddress();
  render();
  const opened = address.getAll("open").at(-1);
  const target = links()[history.state?.link] ?? [...view.querySelectorAll("summary")].find((it) => it.dataset.key === opened);
  if (target?.matches("summary")) target.scrollIntoView();
  target?.focus();
}

function follow(event) {
  const anchor = event.target.closest("a");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  writeAddress(false, { link: links().indexOf(anchor) });
  address = new URLSearchParams(anchor.hash.slice(1));
  writeAddress(true);
  render();
  if (anchor.hidden) byId("search").focus();
  else if (!anchor.isConnected) focusOn(view.querySelector("summary") ?? view);
}

byId("tabs").append(...draw(TABS.map(({ name }) => link({ tab: name }, capitalized(name)))));
byId("search").after(...draw(Object.keys(FACETS).map(facetSelect)));
for (const select of document.querySelectorAll("select")) {
  select.options[0].value = "";
  select.onchange = () => {
    setFilter(select.id, select.value, true);
    render();
  };
}
byId("search").oninput = ({ target }) => {
  // A search is one step for Back, however many keys it took.
  setFilter("search", target.value, !address.has("search"));
  render();
};
byId("toolbar").hidden = false;
addEventListener("click", follow);
addEventListener("popstate", arrive);
arrive();
