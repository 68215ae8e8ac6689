// The tabs, the search box and the filters.

const TABS = {
  failures: { label: "Failures", view: causesView, size: data.causes.length, filtered: true },
  results: { label: "Results", view: resultsView, size: Infinity, filtered: true },
  coverage: { label: "Coverage", view: coverageView, size: data.coverage.length },
  latency: { label: "Latency", view: latencyView, size: Infinity, filtered: true },
  requirements: { label: "Requirements", view: requirementsView, size: data.requirements.length },
};
const FACETS = {
  status: (result) => [result.status],
  kind: (result) => [result.kind],
  tag: (result) => result.tags,
  operation: (result) => [result.operation, ...result.calls.map((call) => call.operation)].filter(Boolean),
};

const search = document.getElementById("search");
const offered = Object.keys(TABS).filter((name) => TABS[name].size);
const tabs = offered.map((name) => button("tab", TABS[name].label, () => show(name)));
const selects = Object.fromEntries(Object.keys(FACETS).map((name) => [name, facetSelect(name)]));
let current;

function facetSelect(name) {
  const values = new Set(data.results.flatMap(FACETS[name]));
  const select = element("select", new Option(name[0].toUpperCase() + name.slice(1), ""), [...values].sort().map((v) => new Option(v, v)));
  select.ariaLabel = name;
  select.onchange = () => show(current);
  return select;
}

function searchable(result) {
  const { file, case_id, title, operation, error, reason, requirement, unchecked, actual_status } = result;
  const failures = result.failures.map((failure) => `${failure.check} ${failure.pointer ?? ""} ${failure.message}`);
  const answers = result.exchanges.filter((exchange) => exchange.deciding).map((exchange) => exchange.response?.body);
  const parts = [`${file ?? ""}::${case_id}`, title, operation, error, reason, requirement, unchecked, actual_status];
  return [...parts, ...(result.notices ?? []), ...result.tags, ...failures, ...answers].join(" ").toLowerCase();
}

function currentFilter(only) {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = Object.entries(selects).filter(([, select]) => select.value).map(([name, { value }]) => [name, value]);
  const isFound = (result, heading) =>
    words.every((word) => (result.text ??= searchable(result)).includes(word) || heading.toLowerCase().includes(word));
  return {
    text: (...parts) => words.every((word) => parts.join(" ").toLowerCase().includes(word)),
    result: (result, heading = "") =>
      only ? result === only : chosen.every(([name, value]) => FACETS[name](result).includes(value)) && isFound(result, heading),
  };
}

function show(name, only) {
  current = name;
  tabs.forEach((tab, number) => (tab.ariaCurrent = String(offered[number] === name)));
  document.getElementById("filters").hidden = !TABS[name].filtered;
  document.getElementById("view").replaceChildren(...[TABS[name].view(currentFilter(only))].flat());
}

// Goes to the results, with these filters and no others.
function showResults({ only, ...facets }) {
  search.value = only?.case_id ?? "";
  for (const [name, select] of Object.entries(selects)) {
    const value = facets[name] ?? "";
    if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
    select.value = value;
  }
  show("results", only);
}

document.getElementById("tabs").append(...tabs);
document.getElementById("filters").append(...Object.values(selects));
document.getElementById("toolbar").hidden = false;
search.oninput = () => show(current);
for (const tile of document.querySelectorAll(".tile")) {
  tile.onclick = () => (tile.dataset.tab ? show(tile.dataset.tab) : showResults({ ...tile.dataset }));
}
show(offered[0]);
