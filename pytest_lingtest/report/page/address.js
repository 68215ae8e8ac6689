// All that a reader has chosen is in the address, as in #tab=results&status=failed&open=cases/a.json::get_a.

let address;

function readAddress() {
  address = new URLSearchParams(location.hash.slice(1));
}

function fragmentOf(choices) {
  return `#${new URLSearchParams(choices)}`.replaceAll("%2F", "/").replaceAll("%3A", ":");
}

// A link names its whole view, so that no earlier filter stays on.
function link(choices, ...children) {
  return element("a", { href: fragmentOf(choices) }, children);
}

// `isStep` makes it one that Back undoes.
function writeAddress(isStep, state = null) {
  try {
    history[isStep ? "pushState" : "replaceState"](state, "", new URL(fragmentOf(address), location.href));
  } catch {
    // Browsers refuse very many changes in a short time. The next one catches up.
  }
}

function isOpen(key, isOpenAtFirst) {
  return isOpenAtFirst ? !address.getAll("closed").includes(key) : address.getAll("open").includes(key);
}

function noteOpen(key, open, isOpenAtFirst) {
  if (open === isOpen(key, isOpenAtFirst)) return;
  const name = isOpenAtFirst ? "closed" : "open";
  address[open === isOpenAtFirst ? "delete" : "append"](name, key);
  writeAddress(false);
}

function pagesShown(key) {
  return 1 + address.getAll("more").filter((each) => each === key).length;
}

function noteMore(key) {
  address.append("more", key);
  writeAddress(false);
}

// What was open belongs to the list as it was.
function setFilter(name, value, isStep) {
  for (const old of [name, "case", "open", "closed", "more"]) address.delete(old);
  if (value) address.set(name, value);
  writeAddress(isStep);
}
