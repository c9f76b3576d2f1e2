// The cost controls of a comparison: each model's expected cost, and where the cheapest changes.

const weighing = JSON.parse(byId("weighing-data").textContent);
const STEPS_IN_DECADE = 200;
const MOST_FLIPS = 4;

function cheapestChoice({ choices }, [miss, alarm]) {
  const { prevalence } = weighing;
  const cost = ([misses, alarms]) => miss * prevalence * misses + alarm * (1 - prevalence) * alarms;
  // Of thresholds that tie, the more sensitive comes later, and is the one that the command takes.
  const best = choices.reduce((a, b) => (cost(b) <= cost(a) * (1 + 1e-12) ? b : a));
  return { cost: cost(best), rates: best.map((errors) => 1 - errors) };
}

// The models that share the lowest cost, as one name.
function cheapest(costs) {
  const found = weighing.models.map((model) => cheapestChoice(model, costs).cost);
  const least = Math.min(...found) * (1 + 1e-11);
  return weighing.models.filter((_, at) => found[at] <= least).map(({ name }) => name);
}

// The slider reaches a hundred times past the costs that were given, and past the odds of the classes.
const middles = [weighing.costs[0] / weighing.costs[1], 1, 1 / weighing.prevalence - 1].map(Math.log10).filter(isFinite);
const [lowest, highest] = [Math.floor(Math.min(...middles)) - 2, Math.ceil(Math.max(...middles)) + 2];
const along = (ratio) => (Math.log10(ratio) - lowest) / (highest - lowest);
const ratios = [];
for (let power = lowest; power < highest; power++) {
  ratios.push(...[1, 1.5, 2, 3, 4, 5, 7].map((digit) => Number(briefly(digit * 10 ** power))));
}
ratios.push(10 ** highest);

function findFlips() {
  const winner = (power) => cheapest([10 ** power, 1]).join(" or ");
  const flips = [];
  for (let step = 0; step < STEPS_IN_DECADE * (highest - lowest); step++) {
    let [low, high] = [step, step + 1].map((at) => lowest + (at - 0.37) / STEPS_IN_DECADE);
    const [from, to] = [winner(low), winner(high)];
    if (from === to) continue;
    for (let halving = 0; halving < 30; halving++) {
      if (winner((low + high) / 2) === from) low = (low + high) / 2;
      else high = (low + high) / 2;
    }
    flips.push({ ratio: 10 ** high, from, to });
  }
  return flips;
}

function flipsInWords(flips) {
  const range = `from ${briefly(10 ** lowest)} to ${grouped(10 ** highest)} times as much as a false positive`;
  if (!flips.length) return `The choice is the same wherever a false negative costs ${range}.`;
  if (flips.length > MOST_FLIPS) {
    return `The cheapest model changes ${flips.length} times as a false negative costs ${range}. The marks under the slider show where.`;
  }
  const said = flips.map(({ ratio, from, to }) => `${number(ratio)} times as much as a false positive, from ${from} to ${to}`);
  return `The cheapest model changes where a false negative costs ${said.join("; and ")}.`;
}

const nearestRatio = (ratio) => Math.max(ratios.findLastIndex((each) => each <= ratio * (1 + 1e-9)), 0);

function showCosts(costs) {
  const names = cheapest(costs);
  weighing.models.forEach((model, at) => {
    const { cost, rates } = cheapestChoice(model, costs);
    show(`cost-${at}`, number(cost));
    show(`sensitivity-${at}`, percent(rates[0]));
    show(`specificity-${at}`, percent(rates[1]));
    document.querySelector(`[data-model="${at}"]`).classList.toggle("total", names.includes(model.name));
  });
  const [miss, alarm] = costs.map((each) => each.toLocaleString("en-US", { maximumSignificantDigits: 9 }));
  const found = names.length > 1 ? `${names.join(" and ")} cost the same` : `${names[0]} is the cheapest`;
  const said = `When a false negative costs ${miss} and a false positive ${alarm}, ${found}.`;
  show("cheapest", said);
  byId("cost-ratio").value = nearestRatio(costs[0] / costs[1]);
  byId("cost-ratio").setAttribute("aria-valuetext", said);
  byId("cost-fault").hidden = true;
}

const costBoxes = [byId("cost-miss"), byId("cost-alarm")];
const typedCosts = () => costBoxes.map((box) => typedNumber(box.value, { isAmount: true }));
const areCosts = (costs) => costs.every((each) => each > 0 && each < Infinity);

function setCosts(costs) {
  costBoxes.forEach((box, at) => (box.value = briefly(costs[at], 9)));
  showCosts(costs);
}

for (const box of costBoxes) {
  box.oninput = () => areCosts(typedCosts()) && showCosts(typedCosts());
  box.onchange = () => (byId("cost-fault").hidden = areCosts(typedCosts()));
}
byId("cost-ratio").max = ratios.length - 1;
byId("cost-ratio").oninput = ({ target }) => {
  const alarm = areCosts(typedCosts()) ? typedCosts()[1] : 1;
  setCosts([ratios[target.value] * alarm, alarm]);
};
byId("reset-costs").onclick = () => setCosts(weighing.costs);

const flips = findFlips();
for (const { ratio } of flips) mark(byId("cost-track"), "stop", along(ratio));
show("flips", flipsInWords(flips));
setCosts(weighing.costs);
