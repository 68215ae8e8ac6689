// The views that are one table: coverage, requirements, suspected faults and leftovers.

const STATUS_CLASSES = ["1", "2", "3", "4", "5", "d"];

function operationLink(operation) {
  return link({ tab: "results", operation }, element("code", operation));
}

// The rows that show every word of the search. `nameOf` gives what a row shows as a link.
function matching(filter, rows, cellsOf, nameOf) {
  return rows.filter((row) => filter.text(() => `${nameOf(row)} ${textOf(cellsOf(row))}`));
}

function coverageView(filter) {
  const statusesOf = (row) => Object.keys({ ...row.documented, ...row.undocumented });
  const used = new Set(data.coverage.flatMap(statusesOf).map((status) => status[0]));
  const columns = [
    ["Operation", (row) => operationLink(row.operation)],
    ...STATUS_CLASSES.filter((first) => used.has(first)).map((first) => [
      first === "d" ? "Default" : `${first}xx`,
      (row) => statusesOf(row).filter((status) => status[0] === first).map((status) => [statusBadge(row, status), " "]),
    ]),
    data.coverage.some((row) => Object.keys(row.unanswered).length) && [
      "Unanswered",
      (row) => Object.entries(row.unanswered).map(([why, times]) => [badge("failed", `${why} \u00d7${times}`), " "]),
    ],
    ...(data.depth?.aspects ?? [])
      .filter((aspect) => data.coverage.some((row) => aspect in (row.verified ?? {})))
      .map((aspect) => [capitalized(aspect), (row) => aspectBadge(row.verified?.[aspect])]),
    ["Reached", reached],
  ].filter(Boolean);
  const cellsOf = (row) => columns.map(([, cell]) => cell(row));
  const rank = (row) => (row.why_not ? 0 : row.hollow ? 1 : 2);
  const rows = matching(filter, data.coverage, cellsOf, (row) => row.operation).sort((a, b) => rank(a) - rank(b));
  if (!rows.length) return nothing("No operation matches.");
  return [
    element(
      "p.muted",
      "An operation is reached when it answers a case or an observed test with a status below 400. ",
      [badge("passed", "seen \u00d7 times"), " ", badge("unseen", "not seen"), " ", badge("failed", "undocumented !")],
    ),
    data.depth && element("p.muted", `Verified: ${data.depth.totals}. `, rows.some((row) => row.hollow) && withCode(data.depth.advice)),
    table(columns.map(([heading]) => heading), rows, cellsOf),
  ];
}

function statusBadge(row, status) {
  if (status in row.undocumented) return badge("failed", `${status} \u00d7${row.undocumented[status]} !`);
  return row.documented[status] ? badge("passed", `${status} \u00d7${row.documented[status]}`) : badge("unseen", status);
}

function aspectBadge(isVerified) {
  return isVerified === undefined ? null : isVerified ? badge("passed", "verified") : badge("unseen", "not verified");
}

function reached(row) {
  if (row.why_not) return element("span.toned.gap", `No: ${row.why_not}`);
  return row.hollow ? element("span.toned.gap", "Hollow: only status and schema") : element("span.toned.passed", "Yes");
}

function requirementsView(filter) {
  // Rows, not requirements, are paged: one entry may hold thousands of cases.
  const all = data.requirements.flatMap((requirement) => requirement.links.map((link) => ({ requirement, link })));
  const found = matching(filter, all, requirementCells, (row) => row.link.case_id ?? "");
  const rows = found.map((row, number) => ({ ...row, isRepeat: found[number - 1]?.requirement === row.requirement }));
  if (!rows.length) return nothing("No requirement matches.");
  const planned = data.requirements.filter((requirement) => requirement.in_plan);
  const hasRun = (link) => "result" in link && data.results[link.result].status !== "skipped";
  const tested = planned.filter((requirement) => requirement.links.some(hasRun));
  const scope = data.planned
    ? `${count(tested.length)} of ${count(planned.length)} requirements have a case that ran.`
    : "Only the requirements that cases name. With a plan, those that have no case are shown too.";
  return [
    element("p.muted", scope),
    element("div.traced", table(["Requirement", "Case", "Result", "Diagnosis"], rows, requirementCells)),
  ];
}

function requirementCells({ requirement, link, isRepeat }) {
  const result = data.results[link.result];
  const { quote, file, line } = requirement;
  const place = line && (file ? `${file}:${line}` : `line ${line}`);
  const remarks = [place, data.planned && quote && !requirement.in_plan && "not a requirement of the plan"].filter(Boolean);
  return [
    !isRepeat && [quote ?? element("span.muted", "No requirement"), element("div.muted", remarks.join(", "))],
    (link.case_id || link.title) && [result ? caseLink(result) : element("code", link.case_id), element("div.muted", link.title)],
    [badge(result?.status ?? "gap"), element("div.muted", link.gap ?? result.headline ?? result.reason)],
    result?.diagnosis ? diagnosisParts(result.diagnosis, false) : result?.headline && element("span.muted", "not diagnosed"),
  ];
}

function suspectedView(filter) {
  const all = data.results.flatMap((result) => (result.suspected ?? []).map((problem) => ({ result, problem })));
  const cellsOf = ({ result, problem }) => [problem, element("code", result.operation), caseLink(result)];
  const rows = matching(filter, all, cellsOf, (row) => row.result.case_id);
  if (!rows.length) return nothing("No suspected fault matches.");
  return [
    element("p.muted", "Likely rules that did not hold at the last calibration. This run did not try them again."),
    table(["Suspected fault", "Operation", "Noted on"], rows, cellsOf),
  ];
}

function leftoversView(filter) {
  const cellsOf = ({ name, request, reason }) => [name, element("code", request), reason];
  const rows = matching(filter, data.leftovers, cellsOf, () => "");
  if (!rows.length) return nothing("No leftover matches.");
  return [
    element("p.muted", "Things that the run made and did not remove. They may still be on the server."),
    table(["Thing", "Request", "Why it is left"], rows, cellsOf),
  ];
}
