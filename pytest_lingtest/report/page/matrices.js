// Operations by documented status, and requirements by case, result and diagnosis.

const STATUS_CLASSES = ["1", "2", "3", "4", "5", "d"];

function coverageView(filter) {
  const matching = data.coverage.filter((row) => filter.text(row.operation, row.why_not));
  if (!matching.length) return nothing("No operation matches.");
  const rows = [...matching.filter((row) => row.why_not), ...matching.filter((row) => !row.why_not)];
  const statusesOf = (row) => Object.keys({ ...row.documented, ...row.undocumented });
  const used = new Set(rows.flatMap(statusesOf).map((status) => status[0]));
  const columns = STATUS_CLASSES.filter((first) => used.has(first));
  const cell = (row, first) => statusesOf(row).filter((s) => s[0] === first).map((s) => [statusBadge(row, s), " "]);
  return [
    element(
      "p.muted",
      "An operation is reached when it answers a case with a status below 400. ",
      [badge("passed", "seen \u00d7 times"), " ", badge("unseen", "not seen"), " ", badge("failed", "undocumented !")],
    ),
    table(["Operation", ...columns.map((first) => (first === "d" ? "Default" : `${first}xx`)), "Reached"], rows, (row) =>
      element(
        "tr",
        element("td", button("link", element("code", row.operation), () => showResults({ operation: row.operation }))),
        columns.map((first) => element("td", cell(row, first))),
        element(row.why_not ? "td.toned.gap" : "td.toned.passed", row.why_not ? `No: ${row.why_not}` : "Yes"),
      ),
    ),
  ];
}

function statusBadge(row, status) {
  if (status in row.undocumented) return badge("failed", `${status} \u00d7${row.undocumented[status]} !`);
  return row.documented[status] ? badge("passed", `${status} \u00d7${row.documented[status]}`) : badge("unseen", status);
}

function requirementsView(filter) {
  // Rows, not requirements, are paged: one entry may hold thousands of cases.
  const rows = data.requirements.flatMap((requirement) =>
    requirement.links
      .filter((link) => filter.text(requirement.quote, link.case_id, link.title, link.gap))
      .map((link, number) => ({ requirement, link, first: number === 0 })),
  );
  if (!rows.length) return nothing("No requirement matches.");
  const stated = data.requirements.filter((requirement) => requirement.quote);
  const hasRun = (link) => "result" in link && data.results[link.result].status !== "skipped";
  const tested = stated.filter((requirement) => requirement.links.some(hasRun));
  const scope = data.planned
    ? `${count(tested.length)} of ${count(stated.length)} requirements have a case that ran.`
    : "Only the requirements that cases name. With a plan, those that have no case are shown too.";
  return [
    element("p.muted", scope),
    element("div.traced", table(["Requirement", "Case", "Result", "Diagnosis"], rows, requirementRow)),
  ];
}

function requirementRow({ requirement, link, first }) {
  const result = data.results[link.result];
  const { file, line } = requirement;
  const place = line && element("div.muted", file ? `${file}:${line}` : `line ${line}`);
  const name = element("code", link.case_id);
  const undiagnosed = result?.headline && element("span.muted", "not diagnosed");
  return element(
    "tr",
    first ? element("td", requirement.quote ?? element("span.muted", "No requirement"), place) : element("td.same"),
    element("td", result ? button("link", name, () => showResults({ only: result })) : name, element("div.muted", link.title)),
    result
      ? element("td", badge(result.status), element("div.muted", result.headline ?? result.reason))
      : element("td", badge("gap", "gap"), element("div.muted", link.gap)),
    element("td", result?.diagnosis ? diagnosisParts(result.diagnosis, false) : undiagnosed),
  );
}
