// The failures by cause, and the list of results, down to each exchange.

const CATEGORIES = {
  server_error: "5xx", body: "body", resource: "resource", error: "error",
  status: "status", snapshot: "snapshot", assertion: "assertion", contract: "contract",
};

function causesView(filter) {
  const causes = data.causes
    .map((cause) => {
      const members = cause.results.map((number) => data.results[number]);
      return { ...cause, members: members.filter((result) => filter.result(result, cause.title)) };
    })
    .filter((cause) => cause.members.length);
  if (!causes.length) return nothing(data.causes.length ? "No failure matches." : "No case failed.");
  return list(causes, (cause, number) => causeCard(cause, number === 0));
}

function causeCard(cause, open) {
  const { members, results } = cause;
  const extent = members.length < results.length ? `${count(members.length)} of ${cause.extent}` : cause.extent;
  const summary = [
    badge(cause.category, CATEGORIES[cause.category]),
    element("span.grow", cause.title),
    element("span.aside", extent),
  ];
  const content = () => [
    ...cause.also.map((title) => element("p.muted", `Also: ${title}`)),
    ...list(members, (result, number) => resultRow(result, number === 0)),
  ];
  return disclosure("card.cause", summary, content, open);
}

function resultsView(filter) {
  const results = data.results.filter((result) => filter.result(result));
  if (!results.length) return nothing("No result matches.");
  return [
    element("p.muted", `${count(results.length)} of ${count(data.results.length)} results`),
    element("div.card", list(results, (result) => resultRow(result, results.length === 1))),
  ];
}

function resultRow(result, open) {
  const summary = [
    badge(result.status),
    element("span.grow", element("code", result.case_id), " ", element("span.muted", result.title)),
    result.retries > 0 && badge("gap", "retried"),
    result.unchecked && badge("gap", "unchecked"),
    result.notices && badge("skipped", "notice"),
    element("code.aside", result.operation),
    element("span.aside", result.status !== "skipped" && duration(result.duration_ms)),
  ];
  return disclosure("result", summary, () => resultDetail(result), open);
}

function resultDetail(result) {
  const place = [result.file, result.line].filter(Boolean).join(":");
  const answered = result.actual_status && `answered ${result.actual_status}`;
  const facts = [place, result.kind, ...result.tags.map((tag) => `#${tag}`), answered];
  const severalSteps = result.failures.some((failure) => failure.step > 0);
  const stepWord = severalSteps && (result.kind === "observed" ? "response" : "step");
  return element(
    "div.detail",
    element("div.muted", facts.filter(Boolean).join(" \u00b7 ")),
    result.requirement && element("div", element("b", "Requirement: "), result.requirement),
    result.reason && element("div", element("b", "Reason: "), result.reason),
    result.unchecked && element("div", element("b", "Not checked: "), result.unchecked),
    result.notices?.map((notice) => element("div", element("b", "Notice: "), notice)),
    (result.error || (result.headline && !result.failures.length)) && element("div.check", result.error ?? result.headline),
    result.failures.length > 0 && element("div", list(result.failures, (failure) => check(failure, stepWord))),
    result.diagnosis && element("div.diagnosis", diagnosisParts(result.diagnosis, true)),
    result.exchanges.map(exchangeBlock),
  );
}

function check(failure, stepWord) {
  const fact = (name, label = name) => name in failure && [element("span.muted", `${label} `), element("code", failure[name]), " \u2003"];
  return element(
    "div.check",
    element("b", stepWord && `${stepWord} ${failure.step + 1}, `, failure.check),
    failure.pointer && [" at ", element("code", failure.pointer)],
    !failure.is_said_below && `: ${failure.message ?? ""}`,
    element("div", fact("expected", failure.check === "snapshot" ? "recorded" : "expected"), fact("actual")),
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
    ...(inFull ? [...points("Evidence", diagnosis.evidence), ...points("Suggestion", diagnosis.suggestions)] : []),
  ];
}

function exchangeBlock(exchange) {
  const summary = [
    element("span.muted", exchange.role),
    element("code.grow", exchange.line),
    element("span.aside", `${exchange.answer} \u00b7 ${duration(exchange.duration_ms)}`),
  ];
  const content = () => [
    element("div.sides", message(exchange.line, exchange.request), message(exchange.answer, exchange.response)),
    exchange.curl && curlLine(exchange.curl),
  ];
  return disclosure("exchange", summary, content, exchange.deciding);
}

function message(firstLine, { headers = [], body = "", excerpt, cut } = {}) {
  const whole = () => element("span", indented(body), cut > 0 && `\n... ${count(cut)} more bytes`);
  const marked = excerpt?.map((line) => element(line.includes("  <-- ") ? "mark" : "span", line));
  const content = element("span", marked ?? whole());
  const isAbridged = excerpt?.some((line) => /^ *\.\.\. |\.\.\.$/.test(line));
  const expand = isAbridged && button("link", "Show the whole body", () => content.replaceChildren(whole()));
  if (expand) content.append(expand);
  return element("pre", element("b", firstLine), element("span.muted", headers.join("\n")), content);
}

// Lays JSON out token by token: parsing it would round large numbers and reorder keys.
function indented(body) {
  if (!/^\s*[[{]/.test(body)) return body;
  let depth = 0;
  const newline = (step) => "\n" + "  ".repeat(Math.min(Math.max((depth += step), 0), 32));
  return body.replace(/"(?:[^"\\]|\\.)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return token + newline(1);
    if (token === "}" || token === "]") return newline(-1) + token;
    if (token === ",") return token + newline(0);
    return token === ":" ? ": " : token.trim();
  });
}

function curlLine(curl) {
  const text = element("pre.grow", curl);
  const copy = button("copy", "Copy curl", async () => {
    try {
      await navigator.clipboard.writeText(curl);
      copy.textContent = "Copied";
    } catch {
      // A page served over plain HTTP has no clipboard API.
      getSelection().selectAllChildren(text);
      copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
  });
  return element("div.curl", text, copy);
}
