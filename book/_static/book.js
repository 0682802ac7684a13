// Figures enlarge, whatever is wider than the page says that it scrolls, and a search finds its place.
document.addEventListener("DOMContentLoaded", () => {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const article = document.querySelector("article.bd-article");
  if (!article) return;

  const enlarge = ({ src, alt }) => {
    const dialog = make("dialog", { className: "enlarged", ariaLabel: "Enlarged figure" });
    dialog.append(make("button", { textContent: "Close" }), make("img", { src, alt }));
    dialog.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => dialog.remove());
    dialog.addEventListener("keydown", (event) => event.stopPropagation()); // arrows turn the page
    document.body.appendChild(dialog).showModal();
  };
  for (const image of article.querySelectorAll("img:not(a img)")) {
    Object.assign(image, { tabIndex: 0, title: "Enlarge" }).classList.add("enlarges");
    image.addEventListener("click", () => enlarge(image));
    image.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or the same press would work the dialog's button
      enlarge(image);
    });
  }

  const LEGIBLE = 0.62; // at this share of its pixels, a figure's text is 10 pixels high
  for (const image of article.querySelectorAll(".cell_output > img")) {
    const holder = make("div", { className: "wide-figure" });
    image.replaceWith(holder);
    holder.append(image);
    const size = () => image.style.setProperty("--legible", `${LEGIBLE * image.naturalWidth}px`);
    image.addEventListener("load", size);
    size();
  }

  const WIDE = ".pst-scrollable-table-container, .wide-figure, div.math, pre";
  for (const box of article.querySelectorAll(WIDE)) {
    const cue = make("div", { className: "scroll-cue", textContent: "Scroll sideways for more →" });
    const update = () => {
      const wide = box.scrollWidth > box.clientWidth + 4;
      box.classList.toggle("scrolls", wide);
      if (!wide) return cue.remove();
      box.tabIndex = 0;
      if (!cue.isConnected) box.before(cue);
    };
    const sizes = new ResizeObserver(() => requestAnimationFrame(update));
    for (const each of [box, ...box.querySelectorAll("img")]) sizes.observe(each);
    new MutationObserver(update).observe(box, { childList: true, subtree: true }); // MathJax
  }

  // Sphinx marks the words of a search a moment after the page opens. Go to the best of them.
  const isWholeWord = (mark) =>
    !/\w$/.test(mark.previousSibling?.textContent ?? "") &&
    !/^\w/.test(mark.nextSibling?.textContent ?? "");
  const goToMatch = async () => {
    await window.MathJax?.startup?.promise; // formulas change the page's height
    const marks = [...article.querySelectorAll("span.highlighted:not(script *)")];
    const words = marks.filter(isWholeWord);
    const match = words.find((mark) => !mark.closest("details")) ?? words[0] ?? marks[0];
    if (!match || location.hash) return;
    const fold = match.closest("details");
    if (fold) fold.open = true;
    match.scrollIntoView({ block: "center", behavior: "instant" });
  };
  addEventListener("load", () => setTimeout(goToMatch, 50));
});
