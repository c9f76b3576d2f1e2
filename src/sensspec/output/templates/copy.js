// Copying gives plain, whole tables. The browser's own copy would carry the theme's colours, leave out
// folded rows, and bring a wide table in parts.

const NOT_COPIED = "[hidden], nav, noscript, script, button.copy, input, svg, img.narrow, .unfold, .control";
const grids = every(".grid");
const wholeTable = (grid) => grid.querySelector("table.entire") ?? grid.querySelector("table");
const textOf = (cell) => cell.textContent.replace(/\s+/g, " ").trim();
// A spreadsheet would run such text. An estimate that starts with its sign is no formula.
const looksLikeFormula = (text) => /^[=@+-]/.test(text) && !/^[-+]\d[\d.,%() to+-]*(points[\d.,() to+-]*)?$/.test(text);

function plainTable(grid, from = 0, to = Infinity) {
  const source = wholeTable(grid);
  const table = document.createElement("table");
  table.border = 1;
  table.style.borderCollapse = "collapse";
  const caption = [grid.dataset.title, source.caption && textOf(source.caption)].filter(Boolean).join(". ");
  if (caption) table.createCaption().textContent = caption;
  for (const row of [...(source.tHead?.rows ?? []), ...[...source.tBodies[0].rows].slice(from, to)]) {
    const copy = table.insertRow();
    for (const cell of every("th, td:not(.picture)", row)) {
      const made = copy.appendChild(document.createElement(row.parentElement === source.tHead ? "th" : "td"));
      const tags = every(".tag", cell).map((tag) => ` (${tag.textContent})`);
      const bare = cell.cloneNode(true);
      for (const tag of every(".tag", bare)) tag.remove();
      made.textContent = textOf(bare) + tags.join("");
      made.align = cell.classList.contains("r") ? "right" : "left";
      if (made.align === "left" || looksLikeFormula(made.textContent)) {
        made.setAttribute("style", 'mso-number-format:"\\@"'); // text, for Excel
        made.setAttribute("sdnum", "1033;0;@"); // and for LibreOffice
      }
    }
  }
  return table;
}

function tabSeparated(table) {
  const field = ({ textContent: text }) => (looksLikeFormula(text) || text.startsWith('"') ? `'${text}` : text);
  return [...table.rows].map((row) => [...row.cells].map(field).join("\t")).join("\n");
}

// The rows that are selected, with the folded ones among them and past the last that is in view.
function selectedRows(grid, range) {
  const inView = every("tbody tr", grid).filter((row) => row.checkVisibility());
  const placesOf = (rows) => rows.map((row) => row.sectionRowIndex).sort((a, b) => a - b);
  const [all, chosen] = [inView, inView.filter((row) => range.intersectsNode(row))].map(placesOf);
  if (!chosen.length) return [0, 0];
  return [chosen[0] === all[0] ? 0 : chosen[0], chosen.at(-1) === all.at(-1) ? Infinity : chosen.at(-1) + 1];
}

function selectedContent(range) {
  const holder = document.createElement("div");
  const node = range.commonAncestorContainer;
  const around = node instanceof Element ? node : node.parentElement;
  const only = around.closest("th, td, caption") ? null : around.closest(".grid");
  if (only) {
    holder.append(plainTable(only, ...selectedRows(only, range)));
    return holder;
  }
  holder.append(range.cloneContents());
  for (const each of every(NOT_COPIED, holder)) each.remove();
  for (const copy of every(".grid", holder)) {
    const grid = grids[copy.dataset.number];
    copy.replaceWith(plainTable(grid, ...selectedRows(grid, range)));
  }
  return holder;
}

function plainText(node) {
  if (node instanceof HTMLTableElement) return `\n${tabSeparated(node)}\n`;
  if (node instanceof Text) return node.data.replace(/\s+/g, " ");
  const inside = [...node.childNodes].map(plainText).join("");
  return /^(P|H\d|LI|DD|DT|FIGCAPTION|SUMMARY|FOOTER)$/.test(node.nodeName) ? `\n${inside.trim()}\n` : inside;
}

let pressed = null; // the grid whose button is being pressed
document.addEventListener("copy", (event) => {
  const selection = getSelection();
  if (!pressed && (selection.isCollapsed || document.activeElement.matches("input[type=text]"))) return;
  const holder = pressed ? document.createElement("div") : selectedContent(selection.getRangeAt(0));
  if (pressed) holder.append(plainTable(pressed));
  event.clipboardData.setData("text/html", `<meta charset="utf-8">${holder.innerHTML}`);
  event.clipboardData.setData("text/plain", plainText(holder).replace(/\n( *\n)+ */g, "\n\n").replace(/^[ \n]+|[ \n]+$/g, ""));
  event.preventDefault();
});

grids.forEach((grid, number) => {
  grid.dataset.number = number;
  if (grid.closest(".controls")) return;
  const button = grid.appendChild(Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy" }));
  button.setAttribute("aria-label", `Copy the table${grid.dataset.title ? `: ${grid.dataset.title}` : ""}`);
  button.onclick = () => {
    pressed = grid;
    button.textContent = document.execCommand("copy") ? "Copied" : "Select the table to copy it";
    pressed = null;
  };
  button.onblur = () => (button.textContent = "Copy");
});
