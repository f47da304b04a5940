// What the adapters for pi and OpenCode share: running `lcc hook`, and knowing when to. They
// decide nothing. events.py, in lcc's source, describes the events and the replies.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";

// `lcc setup` fills this in: the client's name, the command, its timeout, the tools and this file.
export const SETUP = {};

const REST_MS = 10 * 60_000;
const PICTURE = "x".repeat(4000); // about what one costs, however many bytes it has
const UNSENT_FIELDS = new Set(["details", "metadata", "providerMetadata"]);

// After a failure lcc is left alone until this time, so that a hang is not waited for again.
let restUntil = 0;
let hasToldOfFailure = false;

// Runs `lcc hook EVENT` and returns its reply. Throws if lcc fails, hangs or is missing.
function runLcc(event, fields, env) {
  return new Promise((resolve, reject) => {
    const child = spawn(SETUP.command, ["hook", event, "--client", SETUP.client], {
      cwd: fields.cwd,
      env: { ...process.env, ...env },
      windowsHide: true,
    });
    const timer = setTimeout(() => {
      child.kill("SIGKILL");
      reject(new Error(`no answer in ${SETUP.timeout} seconds`));
    }, SETUP.timeout * 1000);
    const printed = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) {
      child[stream].setEncoding("utf8").on("data", (text) => (printed[stream] += text));
    }
    child.on("error", (error) => {
      clearTimeout(timer);
      reject(error.code === "ENOENT" ? new Error(`${SETUP.command} is missing`) : error);
    });
    child.on("close", (code) => {
      clearTimeout(timer);
      const lastLine = printed.stderr.trim().split("\n").pop();
      if (code === 0) resolve(printed.stdout);
      else reject(new Error(lastLine.replace(/^Error: /, "") || `exit code ${code}`));
    });
    child.stdin.on("error", () => {}); // the exit code says why it did not read
    child.stdin.end(JSON.stringify(fields));
  }).then(JSON.parse);
}

// Returns about how many bytes of a value reach the model.
export function bytesOf(value) {
  const json = JSON.stringify(value, (key, field) => {
    if (UNSENT_FIELDS.has(key)) return undefined;
    const isBinary = typeof field === "string" && (key === "data" || field.startsWith("data:"));
    return isBinary && field.length > PICTURE.length ? PICTURE : field;
  });
  return Buffer.byteLength(json ?? "");
}

// Puts notes among messages, as `with_notes` in conversation.py does.
export function withNotes(messages, notesAfter, mayPrecede) {
  const result = [];
  let waiting = [];
  for (const message of messages) {
    if (mayPrecede(message)) result.push(...waiting.splice(0));
    result.push(message);
    waiting = waiting.concat(notesAfter(message));
  }
  return result.concat(waiting);
}

// One session's link to lcc. `tell(text, isWarning)` shows the user a sentence.
export class Link {
  constructor({ session, cwd, env, tell }) {
    Object.assign(this, { session, cwd, env, tell });
    this.forgetMarks();
  }

  forgetMarks() {
    // The sizes from which lcc wants to be asked, and the limits for which it gave them.
    this.marks = undefined;
    this.marksAreFor = undefined;
    this.marksOnTheWay = undefined;
  }

  run(event, fields) {
    return runLcc(event, { session: this.session, cwd: this.cwd, ...fields }, this.env);
  }

  async reportFailure(error) {
    restUntil = Date.now() + REST_MS;
    if (hasToldOfFailure) return;
    const text = `lcc could not run (${error.message}), so ${SETUP.title} goes on without it.`;
    let advice = "Try `lcc doctor`.";
    if (!existsSync(SETUP.command)) {
      advice = `Install it and run \`lcc setup ${SETUP.client}\`, or delete ${SETUP.file}.`;
    }
    hasToldOfFailure = true;
    try {
      await this.tell(`${text} ${advice}`, true);
    } catch {
      // The session has ended meanwhile. The next one tries for itself, and tells the user.
      hasToldOfFailure = false;
      restUntil = 0;
    }
  }

  // Returns lcc's reply, or nothing if lcc fails or has just failed.
  async ask(event, fields) {
    if (Date.now() < restUntil) return undefined;
    let reply;
    try {
      reply = await this.run(event, fields);
    } catch (error) {
      await this.reportFailure(error);
      return undefined;
    }
    if (reply.marks) {
      this.marks = reply.marks;
      this.marksAreFor = JSON.stringify(fields.limits);
    }
    return reply;
  }

  async showMessage(reply) {
    if (reply?.message) await this.tell(reply.message, reply.verdict !== "pass");
  }

  // Asks for the marks, and does not wait for them.
  fetchMarks(limits) {
    this.marksOnTheWay ??= this.ask("marks", { limits });
  }

  // Asks for a pass if the context has reached a mark, or if its size or the marks are unknown.
  // `counted` is the API's count of the last request with its response, if that still holds.
  async passIfDue({ limits, isFirst, isPrompt, counted, newBytes, lastActive }, readHistory) {
    if (isFirst) {
      this.fetchMarks(limits); // nothing can leave before the first response
      return undefined;
    }
    await this.marksOnTheWay;
    const idleSeconds = (Date.now() - lastActive) / 1000;
    let isDue = false;
    if (counted && this.marksAreFor === JSON.stringify(limits)) {
      const { step, prompt, cold, coldAfterSeconds, tokensForAByte } = this.marks;
      let mark = isPrompt ? prompt : step;
      if (idleSeconds >= coldAfterSeconds) mark = cold;
      if (counted + newBytes * tokensForAByte < mark) return undefined;
      isDue = true;
    }
    if (Date.now() < restUntil) return undefined;
    const moment = isPrompt ? "prompt" : "step";
    const fields = { limits, moment, isDue, idleSeconds, ...(await readHistory()) };
    const reply = await this.ask("pass", fields);
    await this.showMessage(reply);
    return reply;
  }

  // Answers `recall` or `search` with a text or an image. An error is for the model to read.
  async callTool(tool, input) {
    let reply;
    try {
      reply = await this.run("call", { tool, arguments: input });
    } catch (error) {
      await this.reportFailure(error);
      throw new Error(`lcc could not run: ${error.message}`);
    }
    if (reply.error) throw new Error(reply.error);
    return reply;
  }

  // Returns why a call must not run, if it has a stub or a note in place of content.
  async reasonToDeny(tool, input) {
    if (SETUP.tools.some(({ name }) => name === tool)) return undefined;
    // Nearly no call mentions a stub, and the others need not wait for a process.
    if (!JSON.stringify(input ?? null).includes("lcc recall ")) return undefined;
    return (await this.ask("guard", { arguments: input }))?.error;
  }
}
