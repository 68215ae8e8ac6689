// The failures by cause, and the list of results, down to each exchange.

function causesView(filter) {
  const causes = data.causes
    .map((cause, number) => {
      const heading = textOf([causeSummary(cause, cause.extent), alsoOf(cause)]).toLowerCase();
      const members = cause.results.map((position) => data.results[position]);
      return { ...cause, key: `cause-${number + 1}`, members: members.filter((result) => filter.result(result, heading)) };
    })
    .filter((cause) => cause.members.length);
  if (!causes.length) return nothing("No failure matches.");
  if (address.get("sort") === "size") causes.sort((one, other) => other.members.length - one.members.length);
  return list("causes", causes, (cause, number) => causeCard(cause, number === 0));
}

function causeSummary({ category, title }, extent) {
  const label = category === "server_error" ? "5xx" : category;
  return [badge(category, label), element("span.grow", title), element("span.aside", extent)];
}

function alsoOf(cause) {
  return cause.also.map((title) => element("p.muted", `Also: ${title}`));
}

function causeCard(cause, open) {
  const { key, members, results } = cause;
  const extent = members.length < results.length ? `${count(members.length)} of ${cause.extent}` : cause.extent;
  const content = () => [alsoOf(cause), list(key, members, (result, number) => resultRow(result, number === 0))];
  return disclosure("card.cause", key, causeSummary(cause, extent), content, open);
}

function resultsView(filter) {
  const results = data.results.filter((result) => filter.result(result));
  if (!results.length) return nothing(data.results.length ? "No result matches." : "No cases ran.");
  return [
    element("p.muted", `${count(results.length)} of ${count(data.results.length)} results`),
    element("div.card", list("rows", results, (result) => resultRow(result, results.length === 1))),
  ];
}

function caseLink(result, label = element("code", result.case_id)) {
  return link({ tab: "results", case: result.id }, label);
}

function resultRow(result, open) {
  const summary = [
    badge(result.status),
    element("span.grow", element("code", result.case_id), " ", element("span.muted", result.title)),
    result.retries > 0 && badge("gap", "retried"),
    result.unchecked && badge("gap", "unchecked"),
    result.suspected && badge("gap", "suspected"),
    result.notices && badge("skipped", "notice"),
    element("code.aside", result.operation),
    element("span.aside", result.status !== "skipped" && duration(result.duration_ms)),
  ];
  return disclosure("result", result.id, summary, () => resultDetail(result), open);
}

function resultDetail(result) {
  const place = [result.file, result.line].filter(Boolean).join(":");
  const answered = result.actual_status && `answered ${result.actual_status}`;
  const facts = [place, result.kind, ...result.tags.map((tag) => `#${tag}`), answered];
  const remark = (name) => (text) => text && element("div", element("b", `${name}: `), text);
  return element(
    "div.detail",
    element("div.muted", facts.filter(Boolean).map((fact) => `${fact} \u00b7 `), caseLink(result, "Link to this case")),
    remark("Requirement")(result.requirement),
    remark("Reason")(result.reason),
    remark("Not checked")(result.unchecked),
    result.suspected?.map(remark("Suspected fault")),
    result.notices?.map(remark("Notice")),
    (result.error || (result.headline && !result.failures.length)) && element("div.check", result.error ?? result.headline),
    checks(result),
    result.diagnosis && element("div.diagnosis", diagnosisParts(result.diagnosis, true)),
    result.exchanges.map((exchange, number) => exchangeBlock(exchange, `${result.id}/${number + 1}`)),
  );
}

function checks({ id, kind, failures }) {
  const hasSteps = failures.some((failure) => failure.step > 0);
  const stepOf = (failure) => hasSteps && `${kind === "observed" ? "response" : "step"} ${failure.step + 1}, `;
  const differences = failures.filter((failure) => failure.field);
  const others = failures.filter((failure) => !failure.field);
  return [
    others.length > 0 && list(`${id}/checks`, others, (failure) => check(failure, stepOf(failure))),
    differences.length > 0 && snapshotDifference(differences, stepOf, `${id}/snapshot`),
  ];
}

function check(failure, step) {
  const fact = (name) => name in failure && [element("span.muted", `${name} `), element("code", failure[name]), " \u2003"];
  return element(
    "div.check",
    element("b", step, failure.check),
    failure.pointer && [" at ", element("code", failure.pointer)],
    failure.message && `: ${failure.message}`,
    element("div", fact("expected"), fact("actual")),
  );
}

function snapshotDifference(failures, stepOf, key) {
  const cells = (failure) => [
    [stepOf(failure), element("code", failure.field)],
    element("code.recorded", failure.expected ?? "nothing"),
    element("code.actual", failure.actual ?? failure.message),
  ];
  return element(
    "div.check.difference",
    element("b", "Differs from the snapshot"),
    table(["Field", "Recorded", "Actual"], failures, cells, key),
    element("div.muted", withCode(data.snapshot_remedy)),
  );
}

function diagnosisParts(diagnosis, inFull) {
  const source = diagnosis.by === "rule" ? "by rule" : "by a model";
  const standing = `${source}, confidence ${Math.round(diagnosis.confidence * 100)}%, ${diagnosis.status}`;
  const points = (name, items) => items.map((item) => element("div", element("span.muted", `${name}: `), item));
  return [
    badge("xfailed", diagnosis.failure_type),
    ` ${diagnosis.diagnosis ?? ""} `,
    element("span.muted", `(${standing})`),
    inFull && [points("Evidence", diagnosis.evidence), points("Suggestion", diagnosis.suggestions)],
  ];
}

function exchangeBlock(exchange, key) {
  const summary = [
    element("span.muted", exchange.role),
    element("code.grow", exchange.line),
    element("span.aside", exchange.answer, exchange.duration_ms && ` \u00b7 ${duration(exchange.duration_ms)}`),
  ];
  const content = () => [
    element("div.sides", message(exchange.line, exchange.request), message(exchange.answer, exchange.response)),
    exchange.curl && element("div.curl", element("pre.grow", exchange.curl), button("copy", "Copy curl", copyCurl)),
  ];
  return disclosure("exchange", key, summary, content, exchange.deciding);
}

async function copyCurl(node) {
  try {
    await navigator.clipboard.writeText(node.previousSibling.textContent);
    node.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no clipboard API.
    getSelection().selectAllChildren(node.previousSibling);
    node.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
}
