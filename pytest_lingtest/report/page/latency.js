// How long requests took: a histogram on a logarithmic scale, and the operations from the slowest down.

// Heights are in pixels. Widths are shares of the plot, so that its text keeps its size on any screen.
const PLOT = { height: 210, top: 34, floor: 186, binsPerDecade: 12, least: 0.1 };

function latencyView(filter) {
  const operation = address.get("operation");
  const samples = data.results
    .filter((result) => filter.result(result))
    .flatMap(samplesOf)
    .filter((sample) => !operation || sample.operation === operation);
  if (!samples.length) return nothing("No request was sent.");
  const byOperation = new Map();
  for (const sample of samples) {
    if (!byOperation.has(sample.operation)) byOperation.set(sample.operation, []);
    byOperation.get(sample.operation).push(sample);
  }
  const rows = [...byOperation].map(([operation, own]) => ({ operation, ...spread(own) }));
  rows.sort((one, other) => other.unanswered.length - one.unanswered.length || other.p95 - one.p95);
  const all = spread(samples);
  const lost = all.unanswered.length;
  const headings = ["Operation", "Responses", "Median", "95th percentile", "Slowest", ...(lost ? ["Unanswered"] : [])];
  const cellsOf = (row) => [
    element("code", row.operation),
    count(row.times.length),
    ...[row.p50, row.p95, row.max].map((ms) => ms !== undefined && duration(ms)),
    ...(lost ? [unansweredBadges(row.unanswered)] : []),
  ];
  return [
    element(
      "p.muted",
      `Times of ${count(all.times.length)} responses, without the cases' set-up and cleanup. `,
      lost > 0 && ["Not among them: ", unansweredBadges(all.unanswered)],
    ),
    all.times.length > 0 && element("div.card.plot", histogram(all)),
    element("div.figures", table(headings, rows, cellsOf)),
  ];
}

// Without a spec no call is recorded, and the time of the whole case stands in.
function samplesOf(result) {
  if (result.calls.length || result.unanswered || !result.actual_status) return [...result.calls, ...(result.unanswered ?? [])];
  return [{ operation: result.operation ?? `${result.case_id} (whole case)`, duration_ms: result.duration_ms }];
}

function spread(samples) {
  const times = samples.filter((sample) => !sample.answer).map((sample) => sample.duration_ms).sort((a, b) => a - b);
  const rank = (share) => times[Math.ceil(share * times.length) - 1];
  return { times, p50: rank(0.5), p95: rank(0.95), max: rank(1), unanswered: samples.filter((sample) => sample.answer) };
}

function unansweredBadges(samples) {
  return [...new Set(samples.map((sample) => sample.answer))].map((answer) => {
    const alike = samples.filter((sample) => sample.answer === answer);
    const longest = alike.reduce((most, sample) => Math.max(most, sample.waited_ms), 0);
    return [badge("failed", `${answer}${longest ? ` after ${duration(longest)}` : ""} \u00d7${alike.length}`), " "];
  });
}

function histogram({ times, p50, p95, max }) {
  const { height, top, floor, binsPerDecade } = PLOT;
  const log = (ms) => Math.log10(Math.max(ms, PLOT.least));
  const low = Math.floor(log(times[0]));
  const decades = Math.floor(log(max)) + 1 - low;
  const percent = (ms) => (100 * (log(ms) - low)) / decades;
  const x = (ms) => `${percent(ms)}%`;
  const bins = new Array(decades * binsPerDecade).fill(0);
  for (const ms of times) bins[Math.floor((log(ms) - low) * binsPerDecade)] += 1;
  const tallest = Math.max(...bins);

  const label = (selector, atX, y, anchor, text) => element(selector, { x: atX, y, "text-anchor": anchor }, text);
  const tick = (ms, isMinor) => [
    element("line", { x1: x(ms), x2: x(ms), y1: top, y2: floor }),
    label(isMinor ? "text.minor" : "text", x(ms), height - 6, "middle", duration(ms).replace(".0 ", " ")),
  ];
  const grid = Array.from({ length: decades }, (_, n) => [1, 2, 5].map((unit) => tick(unit * 10 ** (low + n), unit > 1)));
  const bars = bins.map((number, bin) => {
    const [from, to] = [bin, bin + 1].map((edge) => 10 ** (low + edge / binsPerDecade));
    const tall = Math.max((number / tallest) * (floor - top), 2);
    const box = { x: x(from), width: `${92 / bins.length}%`, y: floor - tall, height: tall };
    return number > 0 && element("rect", box, element("title", `${count(number)} from ${duration(from)} to ${duration(to)}`));
  });
  const markers = [["median", p50, 12], ["95th", p95, 27]].map(([name, ms, y]) => [
    element("line.marker", { x1: x(ms), x2: x(ms), y1: y + 3, y2: floor }),
    label("text", x(ms), y, percent(ms) > 50 ? "end" : "start", `${name} ${duration(ms)}`),
  ]);
  const scale = [label("text", -8, top + 10, "end", count(tallest)), label("text", -8, floor, "end", "0")];
  const description = `Requests by response time: median ${duration(p50)}, 95th percentile ${duration(p95)}`;
  const attributes = { width: "100%", height, role: "img", "aria-label": description };
  return element("svg", attributes, grid, tick(10 ** (low + decades)), bars, markers, scale);
}
