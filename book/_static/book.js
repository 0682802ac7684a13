// Figures enlarge, and whatever is wider than the page says that it scrolls.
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

  for (const box of article.querySelectorAll(".pst-scrollable-table-container, div.math, pre")) {
    const cue = make("div", { className: "scroll-cue", textContent: "Scroll sideways for more →" });
    const update = () => {
      const wide = box.scrollWidth > box.clientWidth + 4;
      box.classList.toggle("scrolls", wide);
      if (!wide) return cue.remove();
      box.tabIndex = 0;
      if (!cue.isConnected) box.before(cue);
    };
    new ResizeObserver(() => requestAnimationFrame(update)).observe(box);
    new MutationObserver(update).observe(box, { childList: true, subtree: true }); // MathJax
  }
});
