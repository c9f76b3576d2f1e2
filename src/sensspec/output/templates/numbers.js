// Numbers as the command prints them (stats/rounding.py and output/text.py), and as people type them.

const grouped = (count) => count.toLocaleString("en-US");

// Halves go to the even digit, as in Python.
function fixed(value, digits) {
  const exact = value.toFixed(digits + 30);
  return /[02468]\.?50{29}$/.test(exact) ? exact.slice(0, digits ? -30 : -31) : value.toFixed(digits);
}

// Formats a value so that it reads as 0, or as the upper `end`, only when it is exactly that.
function apartFromEnds(value, digits, end) {
  for (let shown = digits; shown < digits + 4; shown++) {
    const text = fixed(value, shown);
    if ([0, end].includes(value) || ![0, end].includes(Number(text))) return text;
  }
  if (end === 1 && value > 1) return fixed(value, digits);
  const step = 10 ** -(digits + 3);
  if (value < end / 2) return `<${fixed(step, digits + 3)}`;
  return value < end ? `>${fixed(end - step, digits + 3)}` : `<${fixed(end + step, digits + 3)}`;
}

function percent(share, more = 0, sign = "%") {
  return share === null ? "undefined" : apartFromEnds(100 * share, 1 + more, 100) + sign;
}

function number(value) {
  if (value < 10) return apartFromEnds(value, 3, 1);
  return value < 1e12 ? fixed(value, 1).replace(/\B(?=(\d{3})+\.)/g, ",") : value.toExponential(2);
}

const firstUpTo = (most, holds) => [...Array(most).keys()].find(holds) ?? 0;

// Formats a share and its interval, with digits to tell its bounds apart and itself from a `limit`.
function shareText([value, lower, upper], limit) {
  if (value === null) return ["undefined", ""];
  const more = lower === null ? 0 : firstUpTo(5, (each) => percent(lower, each) !== percent(upper, each));
  const isClear = (each) => (Number(fixed(value, 3 + each)) - limit) * Math.sign(value - limit) > 1e-13;
  const toLimit = limit === undefined ? 0 : firstUpTo(10, isClear);
  const interval = lower === null ? "" : `${percent(lower, more, "")} to ${percent(upper, more)}`;
  return [percent(value, Math.max(more, toLimit)), interval];
}

// A comma is a decimal mark, unless it can only part thousands. Text such as 1,200 could be either: it
// is read only as an amount of money, which does not have three decimals.
function typedNumber(text, { isAmount = false } = {}) {
  const plain = text.trim().replace("−", "-");
  if (/^[-+]?[1-9]\d{0,2}([, ]\d{3})+(\.\d*)?$/.test(plain)) {
    return isAmount || !/^[^,]+,\d{3}$/.test(plain) ? Number(plain.replace(/[, ]/g, "")) : NaN;
  }
  return /^[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(plain) ? Number(plain.replace(",", ".")) : NaN;
}

const briefly = (value, digits = 3) => String(Number(value.toPrecision(digits)));
