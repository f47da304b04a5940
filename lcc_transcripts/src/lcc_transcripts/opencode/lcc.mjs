// lcc's plugin for OpenCode 1 and 2. Before each request it asks `lcc hook` for a pass if one is
// due, and applies the session's passes so far. passes.py, in lcc's source, describes those.

import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";

import { Link, SETUP, bytesOf, withNotes } from "../_shared/adapters/adapter.mjs";

const MOST_SESSIONS = 50;
const DATA_HOME = process.env.XDG_DATA_HOME || join(homedir(), ".local", "share");

// Both lines

// A session's link to lcc, and the passes that lcc keeps for it.
class Session extends Link {
  constructor(line, fields) {
    super(fields);
    this.line = line;
    this.file = join(DATA_HOME, "opencode", "lcc", `${encodeURIComponent(this.session)}.jsonl`);
    this.passes = [];
  }

  // Returns the passes that apply to these messages. `lcc compact` may add one at any time.
  passesFor(ids) {
    const status = statSync(this.file, { throwIfNoEntry: false });
    const version = status && `${status.size} ${status.mtimeMs}`;
    if (version !== this.version) {
      const lines = status ? readFileSync(this.file, "utf8").split("\n") : [];
      this.passes = lines.flatMap(parseLine).filter((pass) => pass?.line === this.line);
      this.version = version;
    }
    const present = new Set(ids);
    return this.passes.filter((pass) => present.has(pass.last));
  }

  revisionsFor(ids) {
    return Object.assign({}, ...this.passesFor(ids).map((pass) => pass.messages));
  }

  // Whether a pass came after this response, so that its count no longer holds.
  hasPassSince(responseId, ids) {
    const since = ids.slice(ids.indexOf(responseId));
    return this.passesFor(ids).some((pass) => since.includes(pass.last));
  }

  // Runs a step of this plugin. An error in a hook would end the user's turn.
  async safely(step) {
    try {
      await step();
    } catch (error) {
      await this.reportFailure(error);
    }
  }
}

// lcc skips a damaged line too.
function parseLine(line) {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}

// Returns a function that gives the object for a session's id. A server outlives many sessions.
function sessionsOf(line, cwd, tell) {
  const sessions = new Map();
  return (id) => {
    const fields = { session: id, cwd, tell: (text, isWarning) => tell(id, text, isWarning) };
    const session = sessions.get(id) ?? new Session(line, fields);
    sessions.delete(id);
    sessions.set(id, session);
    if (sessions.size > MOST_SESSIONS) sessions.delete(sessions.keys().next().value);
    return session;
  };
}

function countOf(tokens) {
  if (!tokens || tokens.input + tokens.cache.read + tokens.cache.write === 0) return 0;
  return tokens.input + tokens.cache.read + tokens.cache.write + tokens.output + tokens.reasoning;
}

// Applies a merge patch, as `patched` in patches.py does.
function patched(old, patch) {
  const result = { ...old };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (typeof value !== "object" || Array.isArray(value)) result[key] = value;
    else result[key] = patched(old?.[key], value);
  }
  return result;
}

// Returns the notes that go before a part, or with no key, after the message.
function notesOf(revision, key) {
  const notes = (revision?.notes ?? []).filter((note) => note.before === key);
  return notes.map(({ text }) => ({ type: "text", text }));
}

function revisedParts(parts, revision, keyOf, applyPatch) {
  return parts.flatMap((part) => {
    const key = keyOf(part);
    const patch = revision.parts[key];
    if (patch === null) return notesOf(revision, key);
    return [...notesOf(revision, key), patch ? applyPatch(part, patch) : part];
  });
}

async function guard(session, tool, input) {
  const reason = await session.reasonToDeny(tool, input);
  if (reason) throw new Error(reason);
}

function dataUrl([mime, data]) {
  return `data:${mime};base64,${data}`;
}

// OpenCode 1

function reviseLine1(messages, revisions) {
  const revised = messages.map(({ info, parts }) => {
    const revision = revisions[info.id];
    if (!revision) return { info, parts };
    return { info, parts: revisedParts(parts, revision, (part) => part.id, patched) };
  });
  const prompt = messages.find(({ info }) => info.role === "user");
  const notesAfter = ({ info }) =>
    notesOf(revisions[info.id]).map((note, number) => ({
      info: { ...prompt?.info, role: "user", id: `${info.id}n${number}`, time: info.time },
      parts: [{ ...note, synthetic: true }],
    }));
  return withNotes(revised, notesAfter, () => true);
}

function factsOfLine1(session, messages) {
  const ids = messages.map(({ info }) => info.id);
  const index = messages.findLastIndex(({ info }) => countOf(info.tokens));
  const response = messages[index];
  // After a summary, the kept responses come last, with their counts from before it.
  const summary = messages.findLast(({ info }) => info.role === "assistant" && info.summary);
  const isOld = summary && summary.info.time.created >= response?.info.time.created;
  const holds = response && !isOld && !session.hasPassSince(response.info.id, ids);
  const results = response?.parts.map(({ state = {} }) => [state.output, state.error]);
  const files = response?.parts.map(({ state }) => state?.attachments);
  const later = messages.slice(index + 1).map(({ parts }) => parts);
  return {
    isFirst: !messages.some(({ info }) => info.role === "assistant"),
    isPrompt: messages.at(-1).info.role === "user",
    counted: holds ? countOf(response.info.tokens) : 0,
    newBytes: holds ? bytesOf([results, files, later]) : 0,
    lastActive: response?.info.time.created,
  };
}

async function server({ client, directory }) {
  const sessionOf = sessionsOf(1, directory, async (_id, message, isWarning) => {
    if (isWarning && process.argv.includes("run")) console.error(message);
    const body = { message, variant: isWarning ? "warning" : "info", duration: 10_000 };
    await client.tui.showToast({ body }).catch(() => {});
  });
  const limitsOfModel = new Map();
  const beingSummarised = new Set();
  let reserved;

  async function limitsOf({ providerID, modelID }) {
    const name = `${providerID}/${modelID}`;
    if (!limitsOfModel.has(name)) {
      const { providers } = (await client.config.providers()).data;
      const provider = providers.find(({ id }) => id === providerID);
      limitsOfModel.set(name, provider?.models[modelID]?.limit);
    }
    return { line: 1, reserved, ...limitsOfModel.get(name) };
  }

  async function prepareRequest(_input, { messages }) {
    if (messages.length === 0) return;
    const session = sessionOf(messages[0].info.sessionID);
    await session.safely(async () => {
      if (beingSummarised.delete(session.session)) return session.forgetMarks();
      const { model } = messages.findLast(({ info }) => info.role === "user").info;
      const facts = { limits: await limitsOf(model), ...factsOfLine1(session, messages) };
      // lcc takes them in the order in which they are stored.
      const byTime = (one, other) => one.info.time.created - other.info.time.created;
      return session.passIfDue(facts, () => ({ history: [...messages].sort(byTime) }));
    });
    await session.safely(() => {
      const revisions = session.revisionsFor(messages.map(({ info }) => info.id));
      const revised = reviseLine1(messages, revisions);
      messages.length = 0; // OpenCode only sees a change in place
      for (const message of revised) messages.push(message);
    });
  }

  const tools = {};
  for (const { name, description, schema } of SETUP.tools) {
    const execute = async (input, { sessionID }) => {
      const { text, image } = await sessionOf(sessionID).callTool(name, input);
      if (!image) return text;
      const attachments = [{ type: "file", mime: image[0], url: dataUrl(image) }];
      return { output: "The picture is attached.", attachments };
    };
    tools[name] = { description, args: schema.properties, execute };
  }
  return {
    tool: tools,
    config: (config) => {
      reserved = config.compaction?.reserved;
    },
    // OpenCode would make every argument a required one.
    "tool.definition": ({ toolID }, output) => {
      const own = SETUP.tools.find(({ name }) => name === toolID);
      if (own) output.jsonSchema = own.schema;
    },
    "tool.execute.before": ({ tool, sessionID }, { args }) =>
      guard(sessionOf(sessionID), tool, args),
    "shell.env": ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID;
    },
    "experimental.session.compacting": ({ sessionID }) => {
      beingSummarised.add(sessionID);
    },
    "experimental.chat.messages.transform": prepareRequest,
  };
}

// OpenCode 2

// Names a part as line2.py does. `counts` has the names so far of its response or prompt.
function keyOf(part, counts) {
  let kind = part.type === "reasoning" && !part.text ? "blank" : part.type;
  if (part.type.startsWith("tool-")) kind = `tool ${part.id}`;
  const counter = `${part.type} ${kind}`; // a call and its result have the same key
  const count = counts.get(counter) ?? 0;
  counts.set(counter, count + 1);
  return `${kind}:${count}`;
}

// Applies the patch of a stored part to a part of a request.
function patchedForRequest(part, { state, type }) {
  if (!state) return type === "text" ? { type, text: part.text } : part;
  const { input, content, error } = state;
  if (part.type === "tool-call") return input ? patched(part, { input }) : part;
  if (part.result.type === "error") {
    const changes = { ...(error && { error }), ...(content && { content }) };
    return { ...part, result: patched(part.result, { value: changes }) };
  }
  if (!content) return part;
  const value = part.result.type === "text" ? content[0].text : content;
  return { ...part, result: { ...part.result, value } };
}

function reviseLine2(messages, revisions) {
  const revised = [];
  let revision;
  let counts;
  for (const message of messages) {
    // The results of a response follow it, as messages with no id.
    if (message.role !== "tool") {
      revision = revisions[message.id];
      counts = new Map();
    }
    if (!revision) {
      revised.push(message);
      continue;
    }
    const nameOf = (part) => keyOf(part, counts);
    const content = revisedParts(message.content, revision, nameOf, patchedForRequest);
    const copy = Object.create(Object.getPrototypeOf(message)); // of OpenCode's own class
    revised.push(Object.assign(copy, message, { content }));
  }
  const notesAfter = (message) =>
    notesOf(revisions[message.id]).map(
      (note) => new message.constructor({ role: "user", content: [note] }),
    );
  const withAllNotes = withNotes(revised, notesAfter, (message) => Boolean(message.id));
  return withAllNotes.filter((message) => message.content.length > 0);
}

async function setup(ctx) {
  if (!ctx.session?.hook) return; // OpenCode 1 calls this too, and offers little
  const sessionOf = sessionsOf(2, ctx.location.directory, (sessionID, text, isWarning) => {
    if (!isWarning) return;
    console.error(text);
    // A plugin can only show a message of the session's own, and one in mid-turn would get a reply.
    ctx.session
      .wait({ sessionID })
      .then(() => ctx.session.synthetic({ sessionID, text, description: text, resume: false }))
      .catch(() => {});
  });
  const limitsOfModel = new Map();

  async function limitsOf({ providerID, id }) {
    const name = `${providerID}/${id}`;
    if (!limitsOfModel.has(name)) {
      const { data } = await ctx.model.list();
      const model = data.find((each) => each.providerID === providerID && each.id === id);
      limitsOfModel.set(name, model?.limit);
    }
    return { line: 2, ...limitsOfModel.get(name) };
  }

  // The hook's messages have no counts, and loading the stored ones takes long in a long session.
  async function watchResponses() {
    for await (const { data } of ctx.event.subscribe({ types: ["session.step.ended"] })) {
      const response = { id: data.assistantMessageID, tokens: data.tokens, time: Date.now() };
      sessionOf(data.sessionID).lastResponse = response;
    }
  }

  async function passIfDue(session, { sessionID, model, messages }) {
    const ids = messages.map(({ id }) => id);
    const index = messages.findLastIndex(({ role, id }) => role === "assistant" && id);
    let history;
    const readHistory = async () => (history ??= await ctx.session.context({ sessionID }));
    // The event of the last response may still be in the queue.
    if (index >= 0 && session.lastResponse?.id !== ids[index]) await setImmediate();
    let response = session.lastResponse;
    if (index >= 0 && response?.id !== ids[index]) {
      const stored = (await readHistory()).findLast(({ id }) => id === ids[index]);
      response = { tokens: stored?.tokens, time: stored?.time.created };
    }
    const holds = index >= 0 && !session.hasPassSince(ids[index], ids);
    const facts = {
      limits: await limitsOf(model),
      isFirst: index < 0,
      isPrompt: messages.findLast(({ role }) => role !== "system").role === "user",
      counted: holds ? countOf(response.tokens) : 0,
      newBytes: holds ? bytesOf(messages.slice(index + 1)) : 0,
      lastActive: response?.time,
    };
    await session.passIfDue(facts, async () => ({ history: await readHistory() }));
  }

  function applyPasses(session, event) {
    return session.safely(() => {
      const revisions = session.revisionsFor(event.messages.map(({ id }) => id));
      event.messages = reviseLine2(event.messages, revisions);
    });
  }

  watchResponses().catch(() => {}); // the stored messages have the counts too
  await ctx.session.hook("context", async (event) => {
    const session = sessionOf(event.sessionID);
    await session.safely(() => passIfDue(session, event));
    await applyPasses(session, event);
  });
  await ctx.session.hook("generate", (event) => applyPasses(sessionOf(event.sessionID), event));
  await ctx.session.hook("compaction", (event) => {
    sessionOf(event.sessionID).forgetMarks();
    return applyPasses(sessionOf(event.sessionID), event);
  });
  await ctx.tool.hook("execute.before", ({ sessionID, tool, input }) =>
    guard(sessionOf(sessionID), tool, input),
  );
  await ctx.tool.transform((tools) => {
    for (const { name, description, schema } of SETUP.tools) {
      const execute = async (input, { sessionID }) => {
        const { text, image } = await sessionOf(sessionID).callTool(name, input);
        return { content: image ? [{ type: "file", mime: image[0], uri: dataUrl(image) }] : text };
      };
      tools.add({ name, description, input: schema, options: { codemode: false }, execute });
    }
  });
}

export default { id: "lcc", server, setup };
