// The Review tab's state, and its talk with the server. A reviewer's own changes show at once and are saved in
// order. What follows from them is the server's to say.
class ReviewStore {
  name = null;
  data = null;
  query = { reviewer: localStorage.getItem("reviewer") ?? "", others: "" };
  #changes = 0;
  #undo = [];

  constructor() {
    outbox.onsaved = ({ path, query }, rows) => {
      if (path !== `review${this.path}/entries` || query !== this.query) return;
      // `mine` may already hold later changes.
      for (const { mine, ...row } of rows) Object.assign(this.row(row.subject) ?? {}, row);
    };
  }

  ask(path, body) { return ask(`review${path}`, this.query, body); }
  row(subject) { return this.data.subjects.find((row) => row.subject === subject); }

  get path() { return `/${encodeURIComponent(this.name)}`; }
  picturePath(subject, age, variation) { return `${this.path}/pictures/${subject}/${age}/${variation}`; }
  pictureAddress(row, age, variation) {
    return `review${this.picturePath(row.subject, age, variation)}?plan=${this.data.plan}&repair=${row.repairs[age]?.digest ?? ""}`;
  }

  // The data set, the reviewer and what they see change together or not at all.
  async open(name, query = {}) {
    await outbox.emptied();
    const asked = { ...this.query, ...query }, data = await ask(`review/${encodeURIComponent(name)}`, asked);
    if (name !== this.name || data.reviewer !== this.query.reviewer) this.#undo = [];
    Object.assign(this, { name, data, query: { ...asked, reviewer: data.reviewer } });
    localStorage.setItem("reviewer", data.reviewer);
    this.#changes++;
  }

  // Subjects up to `current()` keep their places, so that a new order never moves what was already seen.
  async refresh(current) {
    const changes = this.#changes;
    await outbox.emptied();
    const data = await this.ask(this.path);
    if (changes !== this.#changes) return;
    const old = this.data.subjects.map((row) => row.subject);
    const places = new Map(old.slice(0, old.indexOf(current()) + 1).map((subject, place) => [subject, place]));
    data.subjects.sort((a, b) => (places.get(a.subject) ?? places.size) - (places.get(b.subject) ?? places.size));
    this.data = data;
  }

  change(rows, fields) {
    const was = rows.map(({ mine }) => Object.fromEntries(["subject", ...Object.keys(fields)].map((name) => [name, mine[name]])));
    this.#undo.push({ subject: rows[0].subject, work: () => this.#save(was) });
    this.#save(rows.map(({ subject }) => ({ subject, ...fields })));
  }

  // With nothing `asked`, the age's repairs are taken back.
  async repair(subject, age, variation, asked) {
    const path = this.picturePath(subject, age, variation);
    const keep = (row) => {
      this.row(subject).repairs = row.repairs;
      this.#changes++;
    };
    const { before, now, row } = await this.ask(`${path}/repair`, asked);
    this.#undo.push({ subject, age, work: async () => keep(await this.ask(`${path}/restore`, { before, now })) });
    keep(row);
  }

  // The subject and perhaps the age that it takes back, and a promise if that needs the server.
  undo() {
    const step = this.#undo.pop();
    return step && { ...step, done: step.work()?.catch((error) => {
      if (error instanceof LostServer) this.#undo.push(step);
      throw error;
    }) };
  }

  #save(changes) {
    const rows = new Map(this.data.subjects.map((row) => [row.subject, row]));
    for (const change of changes) Object.assign(rows.get(change.subject)?.mine ?? {}, change);
    this.#changes++;
    outbox.add({ path: `review${this.path}/entries`, query: this.query, changes });
  }
}
