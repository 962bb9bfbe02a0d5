// Open a search result on its passage: unfolded, marked and in view.

addEventListener("load", async () => {
  const asked = new URLSearchParams(location.search);
  const query = asked.get("mark");
  const passage = document.querySelector(`[data-passage="${parseInt(asked.get("passage"))}"]`);
  if (!query) return;
  // The search is over. Left in the address, it would run again on a reload, and enter permalinks.
  history.replaceState(history.state, "", location.pathname + location.hash);
  if (!passage || location.hash) return; // A link followed since then wins.
  passage.closest("details")?.setAttribute("open", "");
  passage.closest(".toggle-hidden")?.querySelector(".toggle-button").click();
  Search.mark(passage, query);

  // Formulas and their fonts move everything below them.
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  requestAnimationFrame(() =>
    (passage.querySelector("mark") ?? passage).scrollIntoView({ block: "center", behavior: "instant" }),
  );
});
