const MOST_LISTED = 200;
const [search, list, detail] = [byId("search"), byId("words"), byId("detail")];
const arePeriods = DATA.groups.some((group) => group.start);
const keys = DATA.words.map(({ word }) => folded(word));
const largest = DATA.words.reduce((most, { change }) => Math.max(most, change), 1e-9);
let chosen;

function shape(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Return a chart of each group's position, with its interval. */
function courseChart(word, width) {
  const placed = [...word.by_group.entries()].filter(([, usage]) => usage.position !== null);
  const values = placed.flatMap(([, { position, low, high }]) => [low ?? position, high ?? position]);
  const [lowest, highest] = [Math.min(0, ...values), Math.max(0.1, ...values)];
  const ticks = DATA.groups
    .map((group, at) => (arePeriods ? [at - 0.5, group.start] : [at, group.name]))
    .filter(([, label]) => label)
    .map(([at, label]) => [at, label.slice(0, 24)]);
  const [left, bottom] = [42, 190];
  const step = (width - left) / DATA.groups.length;
  const labelWidth = 7 * Math.max(...ticks.map(([, label]) => label.length)) + 8;
  const isUpright = !arePeriods && labelWidth > step;
  const x = (at) => left + (at + 0.5) * step;
  const y = (value) => bottom - ((bottom - 10) * (value - lowest)) / (highest - lowest);
  const line = (kind, x1, y1, x2, y2) => shape("line", { class: kind, x1, y1, x2, y2 });

  const parts = [];
  const spacing = highest - lowest > 0.6 ? 0.25 : 0.1;
  for (let level = Math.ceil(lowest / spacing); level * spacing <= highest; level++) {
    const height = y(level * spacing);
    const label = { x: left - 6, y: height + 4, "text-anchor": "end" };
    parts.push(line("rule", left, height, width, height), shape("text", label, (level * spacing).toFixed(2)));
  }
  const every = arePeriods ? Math.ceil(labelWidth / step) : 1;
  for (const [at, label] of ticks.filter((_, number) => number % every === 0)) {
    const transform = `translate(${x(at)} ${bottom + 20})${isUpright ? " rotate(-90) translate(8 4)" : ""}`;
    parts.push(shape("text", { transform, "text-anchor": isUpright ? "end" : "middle" }, label));
  }
  if (word.turn) {
    const turn = x(DATA.groups.findIndex(({ start }) => start === word.turn) - 0.5);
    parts.push(line("turn", turn, 0, turn, bottom + 6));
  }
  if (arePeriods) {
    const points = placed.map(([at, { position }]) => `${x(at)},${y(position)}`).join(" ");
    parts.push(shape("polyline", { class: "course", points }));
  }
  for (const [at, { group, position, low, high }] of placed) {
    if (low !== null) parts.push(line("interval", x(at), y(low), x(at), y(high)));
    const dot = { cx: x(at), cy: y(position), r: 4, class: group === word.apart ? "apart" : "" };
    parts.push(shape("circle", dot, shape("title", {}, `${group}: ${position.toFixed(2)}`)));
  }
  const height = bottom + 26 + (isUpright ? labelWidth : 0);
  const chart = shape("svg", { width, height, role: "img", "aria-label": "The word’s course" }, ...parts);
  const ends = arePeriods ? "its use before the turn to that after" : "the other groups to the one apart";
  const caption = `How far its mean context lies along the line from ${ends}, with 95% intervals.`;
  return element("figure", {}, chart, element("figcaption", { class: "note" }, caption));
}

/** Return the pieces of a passage, with the word marked in any case, and a phrase as written. */
function withWordMarked(text, word) {
  const escaped = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const spelling = escaped.replaceAll("_", "[^\\p{L}\\p{N}]+").replaceAll("'", "['’]");
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}])(${spelling})(?![\\p{L}\\p{N}])`, "giu");
  return text.split(pattern).map((piece, at) => (at % 2 ? element("mark", {}, piece) : piece));
}

function usageSection({ group, count, neighbors, passages }, word) {
  const uses = element("span", { class: "note" }, ` ${counted(count)} use${count === 1 ? "" : "s"}`);
  const quotation = ({ text, source }) =>
    element("blockquote", { dir: "auto" }, ...withWordMarked(text, word), element("cite", { class: "note" }, source));
  return element(
    "section",
    { class: "usage" },
    element("h3", {}, element("bdi", {}, group), uses),
    element("p", { class: "neighbours", dir: "auto" }, neighbors.join(", ")),
    ...passages.map(quotation),
  );
}

function showDetail(word) {
  chosen = word;
  const interval = word.low === null ? "" : ` (${word.low.toFixed(2)} to ${word.high.toFixed(2)})`;
  const facts = [`Change ${word.change.toFixed(2)}${interval}${word.q && `, q = ${word.q}`}: ${word.verdict}.`];
  if (word.turn) facts.push(`It turned at ${word.turn}.`);
  if (word.apart) facts.push(`It stands apart in ${word.apart}.`);
  const heading = element("h2", {}, element("bdi", {}, word.word));
  detail.replaceChildren(heading, element("p", {}, facts.join(" ")));
  if (word.by_group.some(({ position }) => position !== null)) {
    detail.append(courseChart(word, heading.clientWidth));
  }
  const legend = "Each group has the word’s neighbours there, and any typical passages.";
  detail.append(element("p", { class: "note" }, legend));
  detail.append(...word.by_group.map((usage) => usageSection(usage, word.word)));
  for (const button of list.querySelectorAll("button")) {
    button.setAttribute("aria-current", button.value === word.word);
  }
}

function choose(word) {
  putInAddress(word.word);
  showDetail(word);
  detail.scrollTop = 0;
}

function matches() {
  const key = folded(search.value);
  const holding = DATA.words.filter((_, at) => keys[at] !== key && keys[at].includes(key));
  return [...DATA.words.filter((_, at) => keys[at] === key), ...holding];
}

function showList() {
  const found = matches();
  const item = (word) => {
    const own = rankingItem(word.word, word.change / largest, word.change, () => choose(word));
    own.classList.toggle("doubtful", word.verdict !== "changed");
    filled(own.firstChild, { value: word.word, "aria-current": word === chosen }, []);
    return own;
  };
  list.replaceChildren(...found.slice(0, MOST_LISTED).map(item));
  const first = found.length > MOST_LISTED ? `The first ${MOST_LISTED} of ` : "";
  byId("status").textContent = found.length
    ? `${first}${counted(found.length)} listed, with their change. A grey bar may be chance.`
    : "No listed word matches. With -top 0, every tested word is listed.";
}

function followAddress() {
  const wanted = wordInAddress();
  const word = DATA.words.find((own) => own.word === wanted) ?? DATA.words[0];
  if (word) showDetail(word);
}

search.addEventListener("input", showList);
search.addEventListener("keydown", ({ key }) => key === "Enter" && list.querySelector("button")?.click());
linkArrowKeys(search, list);
addEventListener("popstate", followAddress);
addEventListener("resize", () => chosen && showDetail(chosen));

byId("summary").textContent = DATA.summary;
for (const [reason, words] of Object.entries(DATA.untested)) {
  const heading = element("b", {}, `${reason[0].toUpperCase()}${reason.slice(1)}: `);
  byId("untested").append(element("p", {}, heading, element("bdi", {}, words.join(", "))));
  byId("untested").hidden = false;
}
showList();
followAddress();
