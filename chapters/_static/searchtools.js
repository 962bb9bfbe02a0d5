// Search by passage. This file replaces Sphinx's of the same name, which every page loads.

const Search = {
  setIndex() {}, // Sphinx's own index calls this. Ours is PASSAGES, from search_index.py.

  // Lower case, no accents and one spelling, letter for letter, so that positions still hold.
  fold: (text) =>
    text
      .replace(/\p{L}/gu, (letter) => letter.normalize("NFD")[0])
      .toLowerCase()
      .replaceAll("skedast", "scedast"),

  // Hyphens and dashes only separate words, so either finds the other.
  words(query) {
    const words = Search.fold(query).match(/[\p{L}\d_]+(\.\d+)*/gu) ?? [];
    const telling = words.filter((word) => ![...stopwords].includes(word));
    return telling.length ? telling : words;
  },

  // One pattern for each word of the query. A long word matches its other forms too.
  patterns(query) {
    return Search.words(query).map((word) => {
      let stem = new Stemmer().stemWord(word);
      while (!word.startsWith(stem)) stem = stem.slice(0, -1);
      const forms = stem.length > 3 ? `${stem}\\p{L}*` : `(?:${word}|${stem})s?`;
      return `(?<![\\p{L}\\d])${forms.replaceAll(".", "\\.")}(?![\\p{L}\\d])`;
    });
  },

  mark(element, query) {
    const anyWord = new RegExp(Search.patterns(query).join("|") || "(?!)", "gu");
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode);
    for (const text of texts.filter((text) => !text.parentElement.closest(".math"))) {
      for (const match of [...Search.fold(text.data).matchAll(anyWord)].reverse()) {
        const range = new Range();
        range.setStart(text, match.index);
        range.setEnd(text, match.index + match[0].length);
        range.surroundContents(document.createElement("mark"));
      }
    }
  },

  // The best passage of each section, best first. Words that it lacks may be in its heading.
  find(query) {
    const patterns = Search.patterns(query);
    const words = patterns.map((pattern) => new RegExp(pattern, "u"));
    const phrase = new RegExp(patterns.join("\\W+"), "u");
    const typed = Search.words(query);
    const weights = { h1: 5, theorem: 4.5, h2: 4, h3: 3, dt: 3, p: 2, li: 2, tr: 1.5, pre: 1 };
    const best = new Map();
    const mentions = {};
    for (const [index, passage] of PASSAGES.entries()) {
      const text = Search.fold(passage.parts.filter((_, i) => i % 2 === 0).join(" "));
      const found = words.filter((word) => word.test(text)).length;
      const withHeading = `${text} ${Search.fold(passage.place)}`;
      if (!found || !words.every((word) => word.test(withHeading))) continue;
      mentions[passage.page] = (mentions[passage.page] ?? 0) + 1;
      // Prefer the very word to another of its forms, and the passage that defines it in italics.
      const asTyped = typed.every((word) => text.includes(word));
      const defined = phrase.test(Search.fold(passage.stressed));
      // A word defined before a chapter's first section is the subject of that chapter.
      const isSubject = defined && !passage.place.includes("›");
      const bonus = 3.5 * asTyped + 1.5 * defined + 0.5 * isSubject;
      const score = 10 * (found + phrase.test(text)) + bonus + (weights[passage.tag] ?? 2);
      if (score <= (best.get(passage.place)?.score ?? 0)) continue;
      // A result's link already shows its heading, so preview what follows that.
      const { parts } = (/h[12]|theorem/.test(passage.tag) && PASSAGES[index + 1]) || passage;
      best.set(passage.place, { ...passage, parts, score });
    }
    // A tie goes to the chapter that has more to say on the subject.
    return [...best.values()].sort((a, b) => b.score - a.score || mentions[b.page] - mentions[a.page]);
  },

  // About forty words around the first match, never cutting a formula.
  preview({ parts }, query) {
    const anyWord = new RegExp(Search.patterns(query).join("|"), "u");
    const pieces = parts.flatMap((part, i) =>
      i % 2
        ? Object.assign(document.createElement("span"), { className: "math", textContent: part })
        : part.split(/(?<= )/),
    );
    const first = pieces.findIndex((piece) => !piece.nodeType && anyWord.test(Search.fold(piece)));
    const start = Math.max(0, first - 15);
    const end = start + 40;
    const preview = document.createElement("p");
    preview.append(start ? "… " : "", ...pieces.slice(start, end), end < pieces.length ? "…" : "");
    Search.mark(preview, query);
    return preview;
  },

  show(results, query) {
    const passages = Search.find(query);
    const summary = document.createElement("p");
    summary.setAttribute("role", "status");
    summary.textContent = `Sections that match “${query}”: ${passages.length || "none"}.`;
    const list = document.createElement("ol");
    for (const passage of passages) {
      const link = document.createElement("a");
      link.href = `${passage.page}?${new URLSearchParams({ mark: query, passage: passage.number })}`;
      link.textContent = passage.place;
      list.appendChild(document.createElement("li")).append(link, Search.preview(passage, query));
    }
    results.append(summary, list);
  },
};

document.addEventListener("DOMContentLoaded", async () => {
  const results = document.querySelector(".bd-search-container #search-results");
  const query = new URLSearchParams(location.search).get("q");
  if (!results || !query) return;
  for (const input of document.querySelectorAll("input[name=q]")) input.value = query;
  await MathJax.startup.promise;
  Search.show(results, query);
  MathJax.typesetPromise([results]);
});
