// The threshold and prevalence controls. The estimates for each threshold come with the page;
// this script picks one set, and carries it to the chosen prevalence by Bayes' rule.

const data = JSON.parse(byId("explorer-data").textContent);
// A prevalence of null is the sample's own. A threshold that was typed may lie between two stops.
const state = { position: data.start, typed: null, prevalence: data.prevalence };
const share = () => state.prevalence ?? data.observed;

const MARKS = 1000;
const MARKS_IN_ROW = 40;
const FEWEST_IN_CLASS = 10;
const ROUND_PERCENTS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25,
  30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 85, 90, 95, 99,
];
const fromPercent = (value) => Number((value / 100).toPrecision(15));
const prevalences = [...new Set([...ROUND_PERCENTS.map(fromPercent), data.prevalence, data.observed])]
  .filter(Boolean)
  .sort((a, b) => a - b);

// Each outcome has a shape as well as a colour, drawn from the corner of a cell 10 units wide.
const disc = (radius) =>
  `m${5 - radius} 5a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;
const SHAPES = { found: disc(4), missed: disc(3.2), alarmed: "m1 8.6h8l-4-7.4z", cleared: disc(2) };

// Returns a predictive value by Bayes' rule, from its value at even odds and the share of its class.
function bayes(even, ofClass) {
  return even === null ? null : (even * ofClass) / (even * ofClass + (1 - even) * (1 - ofClass));
}

const rounded = (value) => Number(fixed(value, 0));

function outcomes(people, { sensitivity, specificity }) {
  const positives = rounded(people * share());
  const found = rounded(positives * sensitivity);
  const cleared = rounded((people - positives) * specificity);
  return { found, missed: positives - found, alarmed: people - positives - cleared, cleared };
}

// The illustration needs ten people of the rarer class, and one of each outcome that happens.
function smallestShare({ sensitivity, specificity }) {
  const [ill, well] = [share(), 1 - share()];
  const shares = [ill * sensitivity, ill * (1 - sensitivity), well * specificity, well * (1 - specificity)];
  return Math.min(ill / FEWEST_IN_CLASS, well / FEWEST_IN_CLASS, ...shares.filter(Boolean));
}

// Rounding to whole people may move the PPV by half a point, and by less where it is under 10%.
function matchesPpv(people, position) {
  const { found, alarmed } = outcomes(people, position);
  const [right, wrong] = [share() * position.sensitivity, (1 - share()) * (1 - position.specificity)];
  const ppv = right ? right / (right + wrong) : 0;
  return Math.abs(found - ppv * (found + alarmed)) <= 0.005 * (found + alarmed) * Math.min(1, 10 * ppv);
}

const rocPlace = ({ sensitivity, specificity }) => [100 - 100 * specificity, 100 - 100 * sensitivity];
const thresholdOf = ({ rule }) => rule.replace(/^score . /, "").replaceAll("\u200e", "");

function showThreshold(position) {
  const { text, counts, broken } = position;
  const rule = state.typed ?? position.rule;
  byId("threshold").value = state.position;
  const spoken = `${rule}: sensitivity ${text.sensitivity[0]}, specificity ${text.specificity[0]}`;
  byId("threshold").setAttribute("aria-valuetext", spoken);
  show("rule", rule);
  for (const [cell, count] of Object.entries(counts)) show(cell, grouped(count));
  const cases = Object.values(counts).reduce((a, b) => a + b);
  show("flagged", `${grouped(counts.tp + counts.fp)} of ${grouped(cases)}`);
  const [x, y] = rocPlace(position);
  byId("roc-point").setAttribute("cx", x);
  byId("roc-point").setAttribute("cy", y);
  for (const each of every("[data-stop]")) {
    each.setAttribute("aria-pressed", Number(each.dataset.stop) === state.position);
  }
  if (!data.demands.length) return;
  const named = (broken.length ? broken.map((at) => data.demands[at]) : data.demands).join("; ");
  show("demands", `${broken.length ? "✕ Not kept" : "✓ Kept"} in this sample: ${named}.`);
  document.querySelector('[data-show="demands"]').classList.toggle("broken", broken.length > 0);
}

function textsOf(position) {
  const texts = { ...position.text };
  if (state.prevalence !== null) {
    for (const [name, ofClass] of [["ppv", share()], ["npv", 1 - share()]]) {
      texts[name] = shareText(position.even[name].map((even) => bayes(even, ofClass)), data.limits[name]);
    }
  }
  return texts;
}

function showMeasures(position) {
  for (const [name, [value, interval]] of Object.entries(textsOf(position))) {
    show(name, value);
    show(`${name}-interval`, interval);
  }
  const flagged = share() * position.sensitivity + (1 - share()) * (1 - position.specificity);
  show("flagged_share", shareText([Math.min(flagged, 1), null, null], data.limits.flagged_share)[0]);
  if (data.hasCost) {
    const [atQuarter, atThreeQuarters] = position.cost;
    const cost = atQuarter + (2 * share() - 0.5) * (atThreeQuarters - atQuarter);
    show("cost", number(Math.max(Number(cost.toPrecision(13)), 0)));
  }
}

// Returns the prevalence as a percentage for the text box: short, unless that would round it to 100.
function inBox() {
  if (state.prevalence === null) return data.observedText.replace("%", "");
  const short = briefly(100 * share(), 6);
  return short === "100" ? briefly(100 * share(), 12) : short;
}

function showPeople(position) {
  const slider = byId("prevalence-slider");
  slider.value = prevalences.filter((each) => each < share()).length;
  slider.setAttribute("aria-valuetext", `${inBox()}%`);
  show("prevalence", `${state.prevalence === null ? "this sample's" : "a"} prevalence of ${inBox()}%`);
  for (const each of every("[data-prevalence]")) {
    each.setAttribute("aria-pressed", (Number(each.dataset.prevalence) || null) === state.prevalence);
  }

  let people = MARKS;
  const isLargeEnough = () => people * smallestShare(position) >= 1 - 1e-9 && matchesPpv(people, position);
  while (!isLargeEnough() && people < 1e15) people *= 10;
  show("people", grouped(people));
  show("crowd", grouped(people));
  show("scale", `Each mark is ${people === MARKS ? "one person" : `${grouped(people / MARKS)} people`}.`);
  const counts = outcomes(people, position);
  const flagged = counts.found + counts.alarmed;
  const meaning = `of ${grouped(flagged)} who test positive, ${grouped(counts.found)} have the condition.`;
  const interval = textsOf(position).ppv[1];
  const range = interval ? ` The true share could be ${interval}.` : "";
  show("meaning", flagged ? meaning + range : "nobody tests positive.");
  let before = 0;
  for (const [name, count] of Object.entries(counts)) {
    show(name, grouped(count));
    drawMarks(name, (MARKS * before) / people, (MARKS * (before + count)) / people);
    before += count;
  }
}

function drawMarks(name, from, to) {
  let path = "";
  for (let at = Math.round(from); at < Math.round(to); at++) {
    path += `M${10 * (at % MARKS_IN_ROW)} ${10 * Math.floor(at / MARKS_IN_ROW)}${SHAPES[name]}`;
  }
  document.querySelector(`[data-people="${name}"]`).setAttribute("d", path);
}

function update(change) {
  Object.assign(state, change);
  const position = data.positions[state.position];
  if (data.direction) showThreshold(position);
  showMeasures(position);
  showPeople(position);
}

function sayOfThreshold(text, isFault = false) {
  Object.assign(byId("threshold-fault"), { textContent: text, hidden: !text });
  byId("threshold-box").setAttribute("aria-invalid", isFault);
}

function setPosition(position, typed = null) {
  byId("threshold-box").value = thresholdOf({ rule: typed ?? data.positions[position].rule });
  for (const box of every("[data-rate]")) box.value = "";
  sayOfThreshold("");
  update({ position, typed });
}

// A number between two stops has the estimates of the stricter, if no score lies between them.
function typeThreshold(text) {
  const names = data.positions.map(thresholdOf);
  const named = names.findIndex((name) => name.toLowerCase() === text.trim().toLowerCase());
  if (named >= 0) return setPosition(named);
  if (text.includes("%")) {
    return sayOfThreshold("A threshold is a score, so give it without %. To ask for a sensitivity or a specificity, use its own box.", true);
  }
  const value = typedNumber(text);
  const sign = data.direction === "higher" ? 1 : -1;
  const asNumber = (name) => (name === "nobody" ? sign * Infinity : Number(name.replace("inf", "Infinity")));
  const values = names.map(asNumber);
  if (values.some(Number.isNaN)) return sayOfThreshold(`Give one of: ${names.join(", ")}.`, true);
  if (!(Math.abs(value) < 2 ** 53)) return sayOfThreshold("Give a number, such as 0.5 or 1200.", true);
  const at = sign > 0 ? values.findIndex((x) => x >= value) : values.findLastIndex((x) => x <= value);
  if (values[at] === value) return setPosition(at);
  if (!data.positions[at].afterGap) return setPosition(at, `score ${sign > 0 ? "≥" : "≤"} ${value}`);
  setPosition(Math.abs(values[at - sign] - value) < Math.abs(values[at] - value) ? at - sign : at);
  sayOfThreshold(`This page has no estimates for ${value}, so it shows the nearest threshold that it has.`);
}

// Of the thresholds on this page at which one rate is high enough, goes to the best for the other.
function askForRate(rate, text) {
  if (!text.trim()) return sayOfThreshold("");
  const wanted = fromPercent(typedNumber(text.replace("%", "")));
  if (!(wanted > 0.01 && wanted <= 1)) return sayOfThreshold(`Give the ${rate} as a percentage, such as 95.`);
  const other = rate === "sensitivity" ? "specificity" : "sensitivity";
  const enough = data.positions.filter((each) => each[rate] >= wanted - 1e-12);
  const best = enough.reduce((a, b) => ((b[other] - a[other] || b[rate] - a[rate]) > 0 ? b : a));
  setPosition(data.positions.indexOf(best));
  byId(`${rate}-box`).value = text;
  const beyond = data.positions.filter((each) => each[rate] < wanted - 1e-12).map((each) => each[other]);
  const most = Math.min(...beyond);
  const between = most > best[other] && most <= 1 ? ` One between two of them may reach more, but not over ${percent(most)}.` : "";
  sayOfThreshold(`Of this page's round thresholds with a ${rate} of at least ${briefly(100 * wanted, 9)}% in this sample, this has the highest ${other}.${between}`);
}

function markTrack() {
  const last = data.positions.length - 1;
  let from = null;
  [...data.positions, { broken: [] }].forEach(({ broken }, at) => {
    if (broken.length) from ??= at;
    else if (from !== null) {
      mark(byId("threshold-track"), "broken", Math.max(from - 0.5, 0) / last, Math.min(at - 0.5, last) / last);
      from = null;
    }
  });
  for (const [, position] of data.stops) mark(byId("threshold-track"), "stop", position / last);
}

function setFault(faulty) {
  byId("prevalence-fault").hidden = !faulty;
  byId("prevalence").setAttribute("aria-invalid", faulty);
}

function setPrevalence(prevalence) {
  setFault(false);
  update({ prevalence });
  byId("prevalence").value = inBox();
}

if (data.direction) {
  byId("roc-curve").setAttribute("points", data.positions.map(rocPlace).join(" "));
  byId("threshold").oninput = ({ target }) => setPosition(target.valueAsNumber);
  byId("threshold-box").onchange = ({ target }) => typeThreshold(target.value);
  for (const box of every("[data-rate]")) box.onchange = () => askForRate(box.dataset.rate, box.value);
  for (const each of every("[data-stop]")) each.onclick = () => setPosition(Number(each.dataset.stop));
  markTrack();
  setPosition(data.start);
}
byId("prevalence-slider").max = prevalences.length - 1;
byId("prevalence-slider").oninput = ({ target }) => {
  const chosen = prevalences[target.value];
  setPrevalence(chosen === data.observed && chosen !== data.prevalence ? null : chosen);
};
for (const each of every("[data-prevalence]")) {
  each.onclick = () => setPrevalence(Number(each.dataset.prevalence) || null);
}

// "0" is on the way to "0.5", so a fault is pointed out only once the typing is done.
function typedPrevalence() {
  const value = typedNumber(byId("prevalence").value.replace("%", ""));
  return value > 0 && value < 100 ? fromPercent(value) : null;
}
byId("prevalence").onchange = () => setFault(typedPrevalence() === null);
byId("prevalence").oninput = () => {
  if (typedPrevalence() === null) return;
  setFault(false);
  update({ prevalence: typedPrevalence() });
};

for (const key of every("[data-key]")) key.setAttribute("d", `M0 0${SHAPES[key.dataset.key]}`);
setPrevalence(data.prevalence);
