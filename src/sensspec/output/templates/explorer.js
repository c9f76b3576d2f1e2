// The threshold and prevalence controls. The figures for each threshold come with the page;
// this script picks one set, and carries it to the chosen prevalence by Bayes' rule.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("explorer-data").textContent);
const state = { position: data.start, prevalence: data.prevalence };

const MARKS = 1000;
const MARKS_IN_ROW = 40;
const FEWEST_IN_CLASS = 10;
const ROUND_PERCENTS = [
  0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25,
  30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 85, 90, 95, 99,
];
const fromPercent = (value) => Number((value / 100).toPrecision(15));
const prevalences = [...new Set([...ROUND_PERCENTS.map(fromPercent), data.prevalence])];
prevalences.sort((a, b) => a - b);

// Each outcome has a shape as well as a colour, drawn from the corner of a cell 10 units wide.
const disc = (radius) =>
  `m${5 - radius} 5a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;
const SHAPES = { found: disc(4), missed: disc(3.2), alarmed: "m1 8.6h8l-4-7.4z", cleared: disc(2) };

function show(name, text) {
  document.querySelector(`[data-show="${name}"]`).textContent = text;
}

const grouped = (count) => count.toLocaleString("en-US");

// As in the tables, a share reads 0% or 100% only when it is exactly that.
function percent(share, sign = "%") {
  if (share === null) return "undefined";
  for (let digits = 1; digits <= 4; digits++) {
    const text = (100 * share).toFixed(digits);
    if (share === 0 || share === 1 || (Number(text) !== 0 && Number(text) !== 100)) {
      return text + sign;
    }
  }
  return (share < 0.5 ? "<0.0001" : ">99.9999") + sign;
}

// The chance that a call is right, from that chance at even odds and the share of its class.
function bayes(even, share) {
  return even === null ? null : (even * share) / (even * share + (1 - even) * (1 - share));
}

// Halves go to the even number, as in Python, so that the picture agrees with the text above it.
const rounded = (x) => (x % 1 === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

function outcomes(people, { sensitivity, specificity }) {
  const positives = rounded(people * state.prevalence);
  const found = rounded(positives * sensitivity);
  const cleared = rounded((people - positives) * specificity);
  return { found, missed: positives - found, alarmed: people - positives - cleared, cleared };
}

// The crowd must hold ten people of the rarer class, and one of each outcome that happens.
function smallestShare({ sensitivity, specificity }) {
  const [ill, well] = [state.prevalence, 1 - state.prevalence];
  const shares = [ill * sensitivity, ill * (1 - sensitivity), well * specificity, well * (1 - specificity)];
  return Math.min(ill / FEWEST_IN_CLASS, well / FEWEST_IN_CLASS, ...shares.filter(Boolean));
}

const rocPlace = ({ sensitivity, specificity }) => [100 - 100 * specificity, 100 - 100 * sensitivity];

function showThreshold(position) {
  byId("threshold").value = state.position;
  byId("threshold").setAttribute("aria-valuetext", spoken(position));
  show("rule", position.rule);
  for (const [cell, count] of Object.entries(position.counts)) show(cell, grouped(count));
  for (const [name, [value, interval]] of Object.entries(position.text)) {
    show(name, value);
    show(`${name}-interval`, interval);
  }
  const [x, y] = rocPlace(position);
  byId("roc-point").setAttribute("cx", x);
  byId("roc-point").setAttribute("cy", y);
}

function spoken({ rule, text }) {
  return `${rule}: sensitivity ${text.sensitivity[0]}, specificity ${text.specificity[0]}`;
}

function showPopulation(position) {
  const { prevalence } = state;
  const slider = byId("prevalence-slider");
  slider.value = prevalences.filter((each) => each < prevalence).length;
  slider.setAttribute("aria-valuetext", `${typed(prevalence)}%`);
  show("prevalence", `${typed(prevalence)}%`);
  for (const [name, share] of [["ppv", prevalence], ["npv", 1 - prevalence]]) {
    const [value, lower, upper] = position.even[name].map((even) => bayes(even, share));
    const interval = lower === null ? "" : `${percent(lower, "")} to ${percent(upper)}`;
    show(`population-${name}`, percent(value));
    show(`population-${name}-interval`, interval);
  }

  let people = MARKS;
  while (people * smallestShare(position) < 1 - 1e-9 && people < 1e15) people *= 10;
  show("people", grouped(people));
  show("scale", `Each mark is ${people === MARKS ? "one person" : `${grouped(people / MARKS)} people`}.`);
  let before = 0;
  for (const [name, count] of Object.entries(outcomes(people, position))) {
    show(name, grouped(count));
    drawMarks(name, (MARKS * before) / people, (MARKS * (before + count)) / people);
    before += count;
  }
}

function drawMarks(name, from, to) {
  let path = "";
  for (let mark = Math.round(from); mark < Math.round(to); mark++) {
    path += `M${10 * (mark % MARKS_IN_ROW)} ${10 * Math.floor(mark / MARKS_IN_ROW)}${SHAPES[name]}`;
  }
  document.querySelector(`[data-people="${name}"]`).setAttribute("d", path);
}

// A percentage to show in the box: short, unless that would round it to 100.
function typed(share) {
  const short = Number((100 * share).toPrecision(4));
  return short < 100 ? short : Number((100 * share).toPrecision(12));
}

function update(change) {
  Object.assign(state, change);
  const position = data.positions[state.position];
  if (data.direction) showThreshold(position);
  showPopulation(position);
}

function setFault(faulty) {
  byId("prevalence-fault").hidden = !faulty;
  byId("prevalence").setAttribute("aria-invalid", faulty);
}

function setPrevalence(prevalence) {
  byId("prevalence").value = typed(prevalence);
  setFault(false);
  update({ prevalence });
}

if (data.direction) {
  byId("roc-curve").setAttribute("points", data.positions.map(rocPlace).join(" "));
  byId("threshold").oninput = ({ target }) => update({ position: target.valueAsNumber });
  byId("reset-threshold").onclick = () => update({ position: data.start });
}
byId("prevalence-slider").max = prevalences.length - 1;
byId("prevalence-slider").oninput = ({ target }) => setPrevalence(prevalences[target.value]);
byId("reset-prevalence").onclick = () => setPrevalence(data.prevalence);

// "0" is on the way to "0.5", so a fault is pointed out only once the typing is done.
const usable = (box) => box.valueAsNumber > 0 && box.valueAsNumber < 100;
byId("prevalence").onchange = ({ target }) => setFault(!usable(target));
byId("prevalence").oninput = ({ target }) => {
  if (!usable(target)) return;
  setFault(false);
  update({ prevalence: fromPercent(target.valueAsNumber) });
};

for (const key of document.querySelectorAll("[data-key]")) {
  key.setAttribute("d", `M0 0${SHAPES[key.dataset.key]}`);
}
setPrevalence(data.prevalence);
byId("explorer").hidden = false;
