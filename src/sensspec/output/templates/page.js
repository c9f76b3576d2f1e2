// What every page does: it sorts its tables, and unfolds for print.

const ROWS_IN_FOLD = 10;
const byId = (id) => document.getElementById(id);
const every = (selector, within = document) => [...within.querySelectorAll(selector)];

function show(name, text) {
  document.querySelector(`[data-show="${name}"]`).textContent = text;
}

// Draws a mark under a slider, from and to shares of its length.
function mark(track, kind, from, to) {
  const made = track.appendChild(document.createElement("span"));
  made.className = kind;
  made.style.left = `${100 * from}%`;
  if (to !== undefined) made.style.width = `${100 * (to - from)}%`;
}

// A band or a period sorts by its place, and any other cell by the number that it starts with, or
// else by its words.
function sortKey(cell) {
  const { place } = cell.parentElement.dataset;
  if (cell.cellIndex === 0 && cell.closest("tbody").querySelector("[data-place]")) return place ? Number(place) : null;
  const text = cell.textContent.trim();
  if (text === "" || text.startsWith("undefined")) return null;
  const figure = text.replace("infinite", "1e999").match(/^[<>+]?(-?\d[\d,]*\.?\d*(e[-+]?\d+)?)(%|$| )/);
  return figure ? Number(figure[1].replaceAll(",", "")) : text;
}

function compareKeys(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  if (typeof a === "number" && typeof b === "number") return sign * ((a > b) - (a < b));
  return sign * String(a).localeCompare(String(b), "en", { numeric: true });
}

// The parts of a table sort together. Totals keep their places, and a third press undoes it.
function makeSortable(grid) {
  const tables = every("table.sortable", grid);
  const firsts = tables.map((table) => [...table.tBodies[0].rows]);
  const isTotal = (at) => firsts[0][at].classList.contains("total");
  const wasFolded = firsts[0]?.map((row) => row.classList.contains("folds"));
  tables.forEach((table, own) => {
    table.classList.add("sorts");
    for (const head of every("thead th", table)) {
      const button = document.createElement("button");
      button.append(...head.childNodes);
      head.append(button);
      button.onclick = () => {
        const order = { null: "ascending", ascending: "descending" }[head.getAttribute("aria-sort")];
        for (const each of every("[aria-sort]", grid)) each.removeAttribute("aria-sort");
        const places = [...firsts[own].keys()];
        const moving = places.filter((at) => !isTotal(at));
        if (order) {
          head.setAttribute("aria-sort", order);
          const key = (at) => sortKey(firsts[own][at].cells[head.cellIndex]);
          moving.sort((a, b) => compareKeys(key(a), key(b), order === "ascending" ? 1 : -1));
        }
        const inView = new Set(moving.slice(0, ROWS_IN_FOLD));
        const folds = (at) => (order ? !isTotal(at) && !inView.has(at) : wasFolded[at]);
        for (const rows of firsts) rows.forEach((row, at) => row.classList.toggle("folds", folds(at)));
        const sorted = places.map((at) => (isTotal(at) ? at : moving.shift()));
        tables.forEach((each, part) => each.tBodies[0].append(...sorted.map((at) => firsts[part][at])));
      };
    }
  });
}

every(".grid").forEach(makeSortable);
for (const each of every("[data-with-scripts]")) each.hidden = false;

// For browsers whose styles cannot open a fold.
addEventListener("beforeprint", () => {
  const closed = every("details:not([open])");
  for (const each of closed) each.open = true;
  addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)), { once: true });
});
