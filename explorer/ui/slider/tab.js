// The New slider tab: a round of faces to mark, and the slider that the marks so far give.
function mountTeach(element) {
  const NEXT_MARK = { 0: "1", 1: "null", null: "0" };
  const root = element.querySelector("#teach"), $ = (selector) => root.querySelector(selector);
  const waiting = $("#teach-state").textContent;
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
      const { faces, counts, accuracy, previews, file } = await ask("teach", { name: wanted }, marks);
      name = wanted;
      $("#teach-faces").replaceChildren(...faces.map(tile));
      $("#teach-previews").replaceChildren(...previews.flat().map((src) => make("img", { src, alt: "" })));
      $("#teach-counts").textContent = `${name}: ${counts[0]} with, ${counts[1]} without`;
      const checked = accuracy === null ? "" : `It puts ${Math.round(100 * accuracy)}% of left-out examples on the right side, and they are the hardest ones. `;
      $("#teach-state").textContent = previews.length ? `${checked}It is in the Explore tab, and saved as ${file}` : waiting;
      $("#teach-next").hidden = false;
      $("#teach-problem").hidden = true;
    } catch (error) {
      Object.assign($("#teach-problem"), { textContent: error.message, hidden: false });
    } finally {
      root.inert = false;
    }
  }

  $("form").onsubmit = (event) => {
    event.preventDefault();
    round($("#teach-name").value.trim().toLowerCase().replaceAll(" ", "_"), {});
  };
  $("#teach-next").onclick = () => {
    const marks = [...$("#teach-faces").children].map(({ dataset }) => [dataset.seed, JSON.parse(dataset.mark)]);
    round(name, Object.fromEntries(marks));
  };
}
