// \narrow breaks a line of an aligned display, but only in a narrow window.
// This file is not deferred, so that it runs after MathJax's settings and before MathJax.

if (window.MathJax) {
  const narrow = matchMedia("screen and (max-width: 767px)");
  const meaning = () => (narrow.matches ? String.raw`\\ &\quad{}` : "");
  MathJax.tex = { ...MathJax.tex, macros: { ...MathJax.tex?.macros, narrow: meaning() } };

  // A phone may be turned, or a window resized.
  narrow.addEventListener("change", async () => {
    await MathJax.startup.promise;
    MathJax.tex2mml(String.raw`\def\narrow{${meaning()}}`);
    const page = MathJax.startup.document;
    for (const formula of page.math) {
      if (formula.math.includes("\\narrow")) formula.rerender(page, MathJax._.core.MathItem.STATE.COMPILED);
    }
  });
}
