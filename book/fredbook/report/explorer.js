// Gives each figure of explorer.py its controls. All text is set as text, never as markup.
for (const figure of document.querySelectorAll(".explorer:not([data-ready])")) {
  const data = figure.querySelector("script");
  if (!data) continue; // JupyterLab removes it from an output that is not trusted
  figure.dataset.ready = "";
  const { controls, pieces, states } = JSON.parse(data.textContent);
  const add = (parent, tag, properties) =>
    parent.appendChild(Object.assign(document.createElement(tag), properties));
  const row = "display: flex; flex-wrap: wrap; align-items: center; gap: .4em";
  const bar = add(figure, "div", { style: `${row} 2em; margin: .5em 0` });
  figure.prepend(bar);
  const sentence = figure.querySelector("p");
  sentence.setAttribute("aria-live", "polite");
  const inputs = controls.map(({ label, names, rest, slider }) => {
    const holder = add(bar, "label", { textContent: label, style: row });
    const range = { type: "range", min: 0, max: names.length - 1 };
    const input = slider ? add(holder, "input", range) : add(holder, "select");
    if (slider) add(holder, "b", { style: "min-width: 3em", ariaHidden: "true" });
    else names.forEach((name, value) => add(input, "option", { textContent: name, value }));
    input.autocomplete = "off"; // or Back would restore the control, but not its plot
    return Object.assign(input, { value: rest, style: "min-height: 2em; max-width: 100%" });
  });
  const show = () => {
    let index = 0;
    controls.forEach(({ names, slider }, n) => {
      const input = inputs[n];
      index = index * names.length + Number(input.value);
      if (slider) input.ariaValueText = input.nextSibling.textContent = names[input.value];
    });
    const [panels, words] = states[index];
    figure.querySelectorAll("img").forEach((image, n) => {
      const svg = `${panels[n].map((piece) => pieces[piece]).join("")}</svg>`;
      image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
    });
    sentence.textContent = words;
  };
  bar.addEventListener("input", show);
  bar.addEventListener("change", show);
  bar.addEventListener("keydown", (event) => event.stopPropagation()); // arrows turn the page
  show();
}
