// The New slider tab: a round of faces to mark, and the slider that the marks so far give.
function mountNewSlider(element) {
  const NEXT_MARK = { 0: "1", 1: "null", null: "0" };
  const root = element.querySelector("#new-slider"), $ = (selector) => root.querySelector(selector);
  const waiting = $("#new-slider-state").textContent, { say } = noticesIn($("#new-slider-problem"));
  let name;

  function tile({ seed, picture }) {
    const button = make("button", { className: "tile", title: `Person ${seed}` }, make("img", { src: picture, alt: `Person ${seed}` }));
    Object.assign(button.dataset, { seed, mark: "0" });
    button.onclick = () => button.dataset.mark = NEXT_MARK[button.dataset.mark];
    return button;
  }

  async function round(wanted, marks) {
    root.inert = true;
    try {
      const { faces, counts, accuracy, previews, file } = await ask("marks", { name: wanted }, marks);
      name = wanted;
      $("#new-slider-faces").replaceChildren(...faces.map(tile));
      $("#new-slider-previews").replaceChildren(...previews.flat().map((src) => make("img", { src, alt: "" })));
      $("#new-slider-counts").textContent = `${name}: ${counts[0]} with, ${counts[1]} without`;
      const checked = accuracy === null ? "" : `It puts ${Math.round(100 * accuracy)}% of left-out examples on the right side, and they are the hardest ones. `;
      $("#new-slider-state").textContent = previews.length ? `${checked}It is in the Explore tab, and saved as ${file}` : waiting;
      $("#new-slider-next").hidden = false;
      say("");
    } catch (error) {
      say(error.message);
    } finally {
      root.inert = false;
    }
  }

  $("form").onsubmit = (event) => {
    event.preventDefault();
    round($("#new-slider-name").value.trim().toLowerCase().replaceAll(" ", "_"), {});
  };
  $("#new-slider-next").onclick = () => {
    const marks = [...$("#new-slider-faces").children].map(({ dataset }) => [dataset.seed, JSON.parse(dataset.mark)]);
    round(name, Object.fromEntries(marks));
  };
}
