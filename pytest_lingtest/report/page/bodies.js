// A request or a response, with a mark on each line of its body where a check broke.

const JSON_TOKEN = /"(?:[^"\\]|\\.)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+/g;
const MAX_INDENT = 32;

function message(firstLine, { headers = [], bodies = [] } = {}) {
  return element(
    "div.message",
    element("pre", element("b", firstLine), element("span.muted", headers.join("\n"))),
    bodies.map((body) => bodyBlock(body, bodies.length > 1)),
  );
}

function bodyBlock({ at, text, is_json, notes, cut }, isOneOfSeveral) {
  const lines = is_json ? jsonLines(text) : [{ text, place: "" }];
  const marks = is_json ? marksOn(lines, notes) : new Map();
  const parts = [""];
  for (const line of lines) {
    if (marks.has(line)) parts.push(element("mark", `${line.text}  <-- ${marks.get(line).join("; ")}`), "");
    else parts.push(`${parts.pop()}${line.text}\n`);
  }
  return element(
    "div",
    isOneOfSeveral && element("div.muted", at ? ["At ", element("code", at)] : "The start of the body"),
    element("pre", parts, cut > 0 && element("span.muted", `... ${count(cut)} more bytes`)),
    marks.size > 1 && button("next", `Next of ${count(marks.size)} marks`, scrollToNextMark),
  );
}

// Each line with the pointer of the value that starts on it. Parsing would round large numbers and reorder keys.
function jsonLines(text) {
  const keys = [];
  const lines = [{ text: "", place: "" }];
  const newLine = () => lines.push({ text: "  ".repeat(Math.min(keys.length, MAX_INDENT)) });
  const place = () => keys.map((key) => `/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
  let previous;
  for (const [token] of text.matchAll(JSON_TOKEN)) {
    if (token === "}" || token === "]") {
      keys.pop();
      newLine();
    }
    lines.at(-1).text += token === ":" ? ": " : token;
    if (token === ":") {
      keys[keys.length - 1] = keyOf(previous);
      lines.at(-1).place = place();
    } else if (token === "{" || token === "[" || token === ",") {
      if (token !== ",") keys.push(token === "[" ? -1 : "");
      newLine();
      if (typeof keys.at(-1) === "number") {
        keys[keys.length - 1] += 1;
        lines.at(-1).place = place();
      }
    }
    previous = token;
  }
  return lines;
}

function keyOf(token) {
  try {
    return JSON.parse(token);
  } catch {
    return token; // it has a control code, which the page holds as an escape that JSON lacks
  }
}

// A place that has no line, since it is missing or was cut off, is named on the nearest line that would hold it.
function marksOn(lines, notes) {
  const byPlace = new Map(lines.map((line) => [line.place, line]));
  const marks = new Map();
  for (const [noted, note] of notes) {
    let place = noted;
    while (!byPlace.has(place)) place = place.slice(0, Math.max(place.lastIndexOf("/"), 0));
    const line = byPlace.get(place);
    marks.set(line, [...(marks.get(line) ?? []), place === noted ? note : `${noted}: ${note}`]);
  }
  return marks;
}

function scrollToMark(mark) {
  const body = mark.parentNode;
  body.querySelector(".current")?.classList.remove("current");
  mark.classList.add("current");
  body.scrollTop = mark.offsetTop - body.clientHeight / 3;
}

function scrollToMarks(root) {
  root.querySelectorAll("pre:not(:has(.current)) > mark:first-of-type").forEach(scrollToMark);
}

function scrollToNextMark(node) {
  scrollToMark(node.parentNode.querySelector(".current ~ mark") ?? node.parentNode.querySelector("mark"));
}
