// Operations by documented status and by what is verified, and requirements by case, result and diagnosis.

const STATUS_CLASSES = ["1", "2", "3", "4", "5", "d"];

function coverageView(filter) {
  const matching = data.coverage.filter((row) => filter.text(row.operation, row.why_not, row.hollow ? "hollow" : ""));
  if (!matching.length) return nothing("No operation matches.");
  const rank = (row) => (row.why_not ? 0 : row.hollow ? 1 : 2);
  const rows = matching.sort((one, other) => rank(one) - rank(other));
  const aspects = (data.depth?.aspects ?? []).filter((aspect) => data.coverage.some((row) => aspect in (row.verified ?? {})));
  const statusesOf = (row) => Object.keys({ ...row.documented, ...row.undocumented });
  const used = new Set(rows.flatMap(statusesOf).map((status) => status[0]));
  const columns = STATUS_CLASSES.filter((first) => used.has(first));
  const cell = (row, first) => statusesOf(row).filter((s) => s[0] === first).map((s) => [statusBadge(row, s), " "]);
  const headings = [
    ...columns.map((first) => (first === "d" ? "Default" : `${first}xx`)),
    ...aspects.map((aspect) => aspect[0].toUpperCase() + aspect.slice(1)),
  ];
  return [
    element(
      "p.muted",
      "An operation is reached when it answers a case or an observed test with a status below 400. ",
      [badge("passed", "seen \u00d7 times"), " ", badge("unseen", "not seen"), " ", badge("failed", "undocumented !")],
    ),
    ...(data.depth ? [element("p.muted", `Verified: ${data.depth.totals}. `, rows.some((row) => row.hollow) && data.depth.advice)] : []),
    table(["Operation", ...headings, "Reached"], rows, (row) =>
      element(
        "tr",
        element("td", button("link", element("code", row.operation), () => showResults({ operation: row.operation }))),
        columns.map((first) => element("td", cell(row, first))),
        aspects.map((aspect) => element("td", aspectBadge(row.verified?.[aspect]))),
        reachedCell(row),
      ),
    ),
  ];
}

function aspectBadge(isVerified) {
  return isVerified === undefined ? null : isVerified ? badge("passed", "verified") : badge("unseen", "not verified");
}

function reachedCell(row) {
  if (row.why_not) return element("td.toned.gap", `No: ${row.why_not}`);
  return row.hollow ? element("td.toned.gap", "Hollow: only status and schema") : element("td.toned.passed", "Yes");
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
