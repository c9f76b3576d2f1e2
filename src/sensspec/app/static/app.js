// The app's forms. The address always holds what they hold, and the server does all the rest.

const every = (selector, within = document) => [...within.querySelectorAll(selector)];
const { root, command, mostBytes } = document.body.dataset;
const form = document.querySelector("form");
const [answer, progress] = ["answer", "progress"].map((id) => document.getElementById(id));
const GONE = "sensspec has stopped. Start it again, and open the new address that it prints.";
const TYPING_PAUSE = 450; // milliseconds

// An empty cell keeps its place among the others. Any other empty field says nothing.
function choices() {
  const inPlace = ["tp", "fp", "fn", "tn", "test_name", "cell", "class_name", "pasted"];
  return new URLSearchParams([...new FormData(form)].filter(([name, text]) => text || inPlace.includes(name)));
}

function remember({ isAnswered = false } = {}) {
  history.replaceState(history.state, "", `${location.pathname}?${choices()}${isAnswered ? "&go=1" : ""}`);
}

// Work on the server. Starting other work, or leaving the page, stops it there too.

let running = null;
async function work(words, address, options = {}) {
  running?.abort();
  const own = (running = new AbortController());
  const [started, status] = [Date.now(), progress.querySelector("span")];
  const tick = () => {
    const seconds = Math.floor((Date.now() - started) / 1000);
    status.textContent = `${words}…${seconds > 1 ? ` ${seconds} seconds` : ""}`;
  };
  const timer = setInterval(tick, 1000);
  tick();
  progress.hidden = false;
  try {
    const response = await fetch(address, { ...options, signal: own.signal });
    if (response.ok) return await response.json();
    say(await response.text());
  } catch (error) {
    if (error.name !== "AbortError") say(GONE);
  } finally {
    clearInterval(timer);
    if (running === own) [running, progress.hidden] = [null, true];
  }
}
progress.querySelector("button").onclick = () => running?.abort();

function clearFault() {
  document.getElementById("fault")?.remove();
  for (const each of every("[aria-invalid]")) each.removeAttribute("aria-invalid");
}

function showFault(markup, name = "", { moves = true } = {}) {
  clearFault();
  const inputs = every("input:not([type=hidden]), select, textarea", form).filter((x) => x.name === name);
  const place = form.querySelector(`[data-field="${CSS.escape(name ?? "")}"]`) ?? inputs[0]?.closest("[data-field]");
  (place ?? form.querySelector("[data-field]")).insertAdjacentHTML("beforeend", markup);
  const fault = document.getElementById("fault");
  for (let fold = fault; (fold = fold.parentElement.closest("details")); ) fold.open = true;
  const input = inputs.find((x) => !/^\d+$/.test(x.value)) ?? inputs[0] ?? place?.querySelector(".entry select");
  input?.setAttribute("aria-invalid", "true");
  if (!moves) return;
  input?.focus();
  fault.scrollIntoView({ block: "center" });
}

function say(text) {
  const fault = Object.assign(document.createElement("p"), { className: "fault", id: "fault", textContent: text });
  fault.setAttribute("role", "alert");
  showFault(fault.outerHTML);
}

let answered = null; // the choices that the answer on the page is for
async function ask({ moves = true } = {}) {
  const query = String(choices());
  remember({ isAnswered: true });
  answer.classList.toggle("stale", query !== answered);
  const found = await work("Working", `${root}answer/${command}?${query}`);
  if (!found) return running || remember();
  if (found.fault) {
    answer.replaceChildren();
    pointToAnswer();
    return showFault(found.fault, found.field, { moves });
  }
  clearFault();
  [answer.innerHTML, answered] = [found.answer, query];
  answer.classList.toggle("stale", String(choices()) !== answered);
  pointToAnswer();
  const frame = answer.querySelector("iframe");
  frame.onload = () => {
    const page = frame.contentDocument.documentElement;
    const fit = () => (frame.style.height = `${Math.ceil(page.getBoundingClientRect().height) + 1}px`);
    new frame.contentWindow.ResizeObserver(() => requestAnimationFrame(fit)).observe(page);
    fit();
    if (moves) answer.scrollIntoView();
  };
}

// An answer that comes by itself may lie below a small screen.
function pointToAnswer() {
  const isBelow = answer.getBoundingClientRect().top > innerHeight - 100;
  document.getElementById("to-answer").hidden = !(isBelow && answer.firstChild && every("[data-count]").length);
}
addEventListener("scroll", pointToAnswer);

form.onsubmit = (event) => {
  event.preventDefault();
  clearTimeout(pause);
  if (command) ask();
  else location = `${location.pathname}?${choices()}`;
};

// A table that is complete is answered as soon as the typing pauses.
let pause;
function changed() {
  const isCurrent = String(choices()) === answered;
  remember({ isAnswered: isCurrent });
  answer.classList.toggle("stale", !isCurrent);
  clearTimeout(pause);
  const counts = every("[data-count]");
  const isComplete = counts.length && counts.every((each) => each.value.trim());
  if (isComplete && !isCurrent && ["report", "compare"].includes(command)) {
    pause = setTimeout(ask, TYPING_PAUSE, { moves: false });
  }
}

// Fields

const values = JSON.parse(document.getElementById("values")?.dataset.values ?? "{}");
function composeRule(entry) {
  const [whole, column, sign, value] = entry.children;
  whole.value = column.value && column.value + (sign.value || " ") + value.value;
  sign.setCustomValidity(column.value && !sign.value ? "Choose a sign." : "");
  const isCutOff = whole.name === "test" && command === "table" && /[<>]/.test(sign.value);
  const offered = isCutOff ? ["best"] : (values[column.value] ?? []);
  document.getElementById("values").replaceChildren(...offered.map((text) => new Option(text)));
}

async function listLabels() {
  const lists = every("[data-labels]");
  const labels = lists.length ? await fetch(`${root}labels?${choices()}`).then((x) => x.json(), () => []) : [];
  for (const list of lists) {
    const [{ value }, [blank], typed] = [list, list.options, list.lastElementChild];
    const texts = [...new Set([...labels, value])].filter(Boolean);
    list.replaceChildren(blank, ...texts.map((text) => new Option(text, text)), typed);
    list.value = value;
  }
}

form.addEventListener("input", ({ target }) => {
  if (target.type === "file" || target.id === "cells") return;
  if (target.closest(".rule")) composeRule(target.closest(".rule"));
  if (target.selectedOptions?.[0].matches("[data-type]")) {
    const box = Object.assign(document.createElement("input"), { type: "text", name: target.name });
    box.setAttribute("aria-label", target.getAttribute("aria-label"));
    target.replaceWith(box);
    box.focus();
  }
  if (target.name === "class_name") {
    const at = every("[name=class_name]").indexOf(target);
    document.querySelector(`[data-class="${at}"]`).textContent = target.value || target.placeholder;
  }
  if (target.matches("select[name=truth], select[name=prediction]")) listLabels();
  changed();
  if (!command && target.matches("select[name=sheet], select[name=encoding]") && target.isConnected) form.requestSubmit();
});
form.addEventListener("focusin", ({ target }) => target.list && composeRule(target.closest(".rule")));

for (const button of every("button.add")) {
  button.onclick = () => {
    const last = every(".entry", button.parentElement).at(-1);
    const entry = last.cloneNode(true);
    for (const each of every("input, select:not([hidden])", entry)) each.value = "";
    last.after(entry);
    entry.querySelector("select, input[type=text]").focus();
  };
}

// A link carries the present choices on, with its own changes.
function follow(link) {
  const found = choices();
  const changes = new URLSearchParams(link.dataset.set);
  for (const name of changes.keys()) found.delete(name);
  for (const [name, text] of changes) if (text) found.append(name, text);
  for (const name of link.dataset.tables ? ["test_name", "tp", "fp", "fn", "tn"] : []) {
    const texts = found.getAll(name);
    found.delete(name);
    for (const text of link.dataset.tables > 0 ? [...texts, ""] : texts.slice(0, -1)) found.append(name, text);
  }
  if (link.dataset.classes) {
    const [cells, before, size] = [found.getAll("cell"), Number(found.get("classes")), Number(link.dataset.classes)];
    found.delete("cell");
    found.set("classes", size);
    for (let at = 0; at < size * size; at++) {
      found.append("cell", (at % size < before && cells[Math.floor(at / size) * before + (at % size)]) || "");
    }
  }
  link.href = `${link.pathname}?${found}`;
}
for (const kind of ["pointerdown", "click"]) {
  addEventListener(kind, ({ target }) => target.closest?.("a[data-set]") && follow(target.closest("a[data-set]")));
}

// Files

async function upload(field, files, more = {}) {
  if (files.reduce((bytes, file) => bytes + file.size, 0) > mostBytes - 100000) {
    return say(`That is over ${mostBytes / 1e6} MB, which is too large for the app. The sensspec command reads larger files.`);
  }
  const body = new FormData();
  for (const [name, text] of Object.entries({ field, command, ...more })) body.append(name, text);
  for (const file of files) body.append("upload", file);
  const found = await work("Reading", `${root}upload?${choices()}`, { method: "POST", body });
  if (found?.fault) showFault(found.fault);
  else if (found) location = found.address;
}

for (const input of every("[data-upload]")) {
  input.onchange = () => upload(input.dataset.upload, [...input.files], "forSettings" in input.dataset ? { for_settings: 1 } : {}).then(() => (input.value = ""));
}
for (const button of every("[data-example]")) button.onclick = () => upload("file", [], { example: button.dataset.example });
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  upload("file", [...event.dataTransfer.files]);
});

// Pasted cells are too many for an address, so this tab keeps them.
const cells = document.getElementById("cells");
if (cells) {
  cells.value = history.state?.cells ?? "";
  for (let fold = cells; cells.value && (fold = fold.parentElement.closest("details")); ) fold.open = true;
  cells.oninput = () => history.replaceState({ cells: cells.value }, "");
  document.getElementById("use-cells").onclick = () => upload("file", [new File([cells.value], "pasted.txt")]);
}

document.querySelector(".questions details").open = matchMedia("(width > 70rem)").matches;
listLabels();
if ("go" in form.dataset) ask({ moves: !every("[data-count]").length });
else if (command) {
  changed();
  if (location.pathname === root) every("[data-count]").find((each) => !each.value)?.focus();
}
