// How long requests took: a histogram on a logarithmic scale, and the operations from the slowest down.

const PLOT = { width: 1100, height: 230, left: 52, right: 30, top: 34, bottom: 24, binsPerDecade: 12, least: 0.1 };

function latencyView(filter) {
  const samples = data.results.filter((result) => filter.result(result)).flatMap(samplesOf);
  if (!samples.length) return nothing("No request was answered.");
  const byOperation = new Map();
  for (const { operation, duration_ms } of samples) {
    if (!byOperation.has(operation)) byOperation.set(operation, []);
    byOperation.get(operation).push(duration_ms);
  }
  const rows = [...byOperation].map(([operation, times]) => ({ operation, ...spread(times) }));
  const all = spread(samples.map((sample) => sample.duration_ms));
  const headings = ["Requests", "Median", "95th percentile", "Slowest"].map((name) => element("th.number", name));
  return [
    element("p.muted", `Response times of ${count(samples.length)} requests, without the cases' set-up and cleanup.`),
    element("div.card", histogram(all)),
    table(["Operation", ...headings], rows.sort((a, b) => b.p95 - a.p95), (row) =>
      element(
        "tr",
        element("td", element("code", row.operation)),
        [count(row.times.length), ...[row.p50, row.p95, row.max].map(duration)].map((text) => element("td.number", text)),
      ),
    ),
  ];
}

// Without a spec no call is recorded, and the time of the whole case stands in.
function samplesOf(result) {
  if (result.calls.length || !result.actual_status) return result.calls;
  return [{ operation: result.operation ?? `${result.case_id} (whole case)`, duration_ms: result.duration_ms }];
}

function spread(times) {
  times.sort((a, b) => a - b);
  const rank = (share) => times[Math.ceil(share * times.length) - 1];
  return { times, p50: rank(0.5), p95: rank(0.95), max: rank(1) };
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function histogram({ times, p50, p95, max }) {
  const { width, height, left, right, top, bottom, binsPerDecade } = PLOT;
  const log = (ms) => Math.log10(Math.max(ms, PLOT.least));
  const low = Math.floor(log(times[0]));
  const decades = Math.floor(log(max)) + 1 - low;
  const x = (exponent) => left + ((exponent - low) / decades) * (width - left - right);
  const floor = height - bottom;
  const bins = new Array(decades * binsPerDecade).fill(0);
  for (const ms of times) bins[Math.floor((log(ms) - low) * binsPerDecade)] += 1;
  const tallest = Math.max(...bins);

  const label = (atX, y, anchor, text) => shape("text", { x: atX, y, "text-anchor": anchor }, text);
  const ticks = Array.from({ length: decades }, (_, n) => [1, 2, 5].map((unit) => unit * 10 ** (low + n))).flat();
  const grid = [...ticks, 10 ** (low + decades)].flatMap((ms) => [
    shape("line", { x1: x(log(ms)), x2: x(log(ms)), y1: top, y2: floor }),
    label(x(log(ms)), height - 6, "middle", duration(ms).replace(".0 ", " ")),
  ]);
  const bars = bins.flatMap((number, bin) => {
    const [from, to] = [bin, bin + 1].map((edge) => low + edge / binsPerDecade);
    const tall = Math.max((number / tallest) * (floor - top), 2);
    const box = { x: x(from) + 1, width: x(to) - x(from) - 2, y: floor - tall, height: tall };
    const tip = `${count(number)} from ${duration(10 ** from)} to ${duration(10 ** to)}`;
    return number ? [shape("rect", box, shape("title", {}, tip))] : [];
  });
  const markers = [["median", p50, 12], ["95th", p95, 27]].flatMap(([name, ms, y]) => [
    shape("line", { class: "marker", x1: x(log(ms)), x2: x(log(ms)), y1: y + 3, y2: floor }),
    label(x(log(ms)), y, x(log(ms)) > width / 2 ? "end" : "start", `${name} ${duration(ms)}`),
  ]);
  const scale = [label(left - 8, top + 10, "end", count(tallest)), label(left - 8, floor, "end", "0")];
  const description = `Requests by response time: median ${duration(p50)}, 95th percentile ${duration(p95)}`;
  const attributes = { class: "plot", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description };
  return shape("svg", attributes, ...grid, ...bars, ...markers, ...scale);
}
