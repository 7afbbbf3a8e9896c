// Decisions on their way to the server, in order. They wait out a lost connection and a reload, and `status.js` sends them again.
const outbox = {
  waiting: JSON.parse(sessionStorage.getItem("outbox") ?? "[]"),
  refusals: [],
  isStuck: false,
  onsaved() {},

  add(letter) {
    sessionStorage.setItem("outbox", JSON.stringify(this.waiting = [...this.waiting, letter]));
    this.flush();
  },

  flush: newestOnly(async () => {
    while (outbox.waiting.length) {
      const [letter] = outbox.waiting, answer = await ask(letter.path, letter.query, letter.changes).catch((error) => error);
      outbox.isStuck = answer instanceof LostServer;
      if (outbox.isStuck) return announce("outbox");
      sessionStorage.setItem("outbox", JSON.stringify(outbox.waiting = outbox.waiting.slice(1)));
      if (answer instanceof Error) outbox.refusals.push(`Your change to ${letter.changes[0].subject} was not saved. ${answer.message}`);
      else outbox.onsaved(letter, answer);
      announce("outbox");
    }
  }),

  async emptied() {
    await this.flush();
    if (this.waiting.length) throw new LostServer();
  },
};

addEventListener("beforeunload", (event) => outbox.waiting.length && event.preventDefault());
