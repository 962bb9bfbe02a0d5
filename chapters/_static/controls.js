// Figures that enlarge, drawers that close, and toggles that say what they hide.

function enlargeFigures() {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.className = "enlarged";
  dialog.setAttribute("aria-label", "Enlarged figure");
  dialog.innerHTML = '<form method="dialog"><button class="btn btn-dark">Close</button></form><img>';
  dialog.addEventListener("click", () => dialog.close());

  for (const figure of document.querySelectorAll("article :is(figure, .cell_output) img")) {
    const enlarge = (event) => {
      event.preventDefault();
      Object.assign(dialog.querySelector("img"), { src: figure.src, alt: figure.alt });
      dialog.showModal();
    };
    figure.tabIndex = 0;
    figure.setAttribute("role", "button");
    figure.setAttribute("aria-label", `Enlarge: ${figure.alt}`);
    figure.addEventListener("click", enlarge);
    figure.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && enlarge(event));
  }

  // A phone has no cursor to show this. The images' labels already tell a screen reader.
  for (const caption of document.querySelectorAll("article figure:has(img) figcaption")) {
    const hint = document.createElement("span");
    hint.className = "tap-hint";
    hint.textContent = "Tap the figure to enlarge it";
    hint.setAttribute("aria-hidden", "true");
    caption.before(hint);
  }
}

function closeDrawersOnChoice() {
  for (const drawer of document.querySelectorAll("dialog[id$='sidebar-modal']")) {
    drawer.addEventListener("click", (event) => event.target.closest("a") && drawer.close());
  }
}

function nameToggles() {
  const numberOf = (box) => box?.querySelector(".caption-number")?.textContent.trim();
  const counts = new Map();
  let topic = "";
  for (const element of document.querySelectorAll("article :is(h1, h2, .exercise, summary, .toggle-button)")) {
    if (!element.matches("summary, .toggle-button")) {
      topic = numberOf(element) ?? element.textContent.replace(/#$/, "");
      continue;
    }
    const cell = element.closest(".cell");
    const kind = cell ? "Code" : element.closest("summary, .admonition-title").textContent.trim();
    const name = `${kind} for ${numberOf(cell) ?? topic}`;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    element.setAttribute("aria-label", counts.get(name) > 1 ? `${name}, part ${counts.get(name)}` : name);
  }
}

document.addEventListener("DOMContentLoaded", () => {
  enlargeFigures();
  closeDrawersOnChoice();
  nameToggles();
});
