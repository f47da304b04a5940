// lcc's extension for pi. It passes pi's events to `lcc hook`, and applies what comes back.

import { Link, SETUP, bytesOf, withNotes } from "../_shared/adapters/adapter.mjs";

const NOTES_TYPE = "lcc-notes";
const NO_COUNTS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 };

// By session manager, since one process may run several sessions.
const links = new WeakMap();

function linkOf(ctx) {
  const session = ctx.sessionManager.getSessionId();
  let link = links.get(ctx.sessionManager);
  if (link?.session !== session) {
    const env = { PI_SESSION_FILE: ctx.sessionManager.getSessionFile() ?? "" };
    link = new Link({ session, cwd: ctx.cwd, env });
    links.set(ctx.sessionManager, link);
  }
  link.tell = (text, isWarning) => {
    if (ctx.hasUI) ctx.ui.notify(text, isWarning ? "warning" : "info");
    else if (isWarning) console.error(text);
  };
  return link;
}

function limitsOf({ model }) {
  return {
    window: model?.contextWindow,
    output: model?.maxTokens,
    model: `${model?.provider}/${model?.id}`,
  };
}

function historyOf({ sessionManager }) {
  return {
    file: sessionManager.getSessionFile() ?? "",
    history: [sessionManager.getHeader(), ...sessionManager.getBranch()],
  };
}

function countOf(message) {
  if (message?.role !== "assistant" || ["error", "aborted"].includes(message.stopReason)) return 0;
  const { input, output, cacheRead, cacheWrite } = message.usage ?? NO_COUNTS;
  return input + output + cacheRead + cacheWrite;
}

// Returns the last response's count, the entries since, and whether one of them voids that count.
function endOfBranch({ sessionManager }) {
  const end = { counted: 0, since: [], isEdited: false, hasResponse: false };
  let entry = sessionManager.getLeafEntry();
  for (; entry; entry = entry.parentId && sessionManager.getEntry(entry.parentId)) {
    end.hasResponse ||= entry.message?.role === "assistant";
    // Opening a session adds entries too, which say nothing of the prompt cache.
    if (entry.message?.role === "assistant" || entry.type === "usage") {
      end.lastActive ??= Date.parse(entry.timestamp);
    }
    end.isEdited ||= ["context_edit", "compaction"].includes(entry.type);
    end.isEdited ||= entry.customType === NOTES_TYPE; // all that a kill has left of a pass
    end.counted = countOf(entry.message);
    if (end.counted) break;
    end.since.push(entry.message ?? entry.content);
  }
  return end;
}

function passIfDue(ctx, prompt) {
  const { counted, since, isEdited, hasResponse, lastActive } = endOfBranch(ctx);
  const facts = {
    limits: limitsOf(ctx),
    isFirst: !hasResponse,
    isPrompt: prompt !== undefined,
    counted: isEdited ? 0 : counted,
    newBytes: bytesOf([since, prompt]),
    lastActive,
  };
  return linkOf(ctx).passIfDue(facts, () => historyOf(ctx));
}

// Only the end of a turn can return entries. Elsewhere pi's session manager takes them, by methods
// that its type for extensions leaves out.
function canAppend({ sessionManager }) {
  const methods = ["appendContextEdit", "appendCustomEntry", "appendCustomMessageEntry"];
  return methods.every((name) => typeof sessionManager[name] === "function");
}

function append({ sessionManager }, entries) {
  for (const entry of entries) {
    const { type, customType, targetId } = entry;
    if (type === "context_edit") sessionManager.appendContextEdit(targetId, entry.replacement);
    else if (type === "custom") sessionManager.appendCustomEntry(customType, entry.data);
    else sessionManager.appendCustomMessageEntry(customType, entry.content, false, entry.details);
  }
}

async function startRun(event, ctx) {
  linkOf(ctx).hasAnswered = false;
  if (!canAppend(ctx)) return;
  const reply = await passIfDue(ctx, event.prompt ?? "");
  if (reply?.changes) append(ctx, reply.changes.entries);
}

async function endTurn(event, ctx) {
  const hasAnswered = event.toolResults.length === 0;
  linkOf(ctx).hasAnswered = hasAnswered;
  if (hasAnswered || event.outcome !== "completed") return undefined;
  const reply = await passIfDue(ctx);
  if (!reply?.changes) return undefined;
  return { entries: [...event.entries, ...reply.changes.entries] };
}

async function compact(event, ctx) {
  if (!canAppend(ctx)) return undefined;
  const link = linkOf(ctx);
  // `pi -p` prints the answer only if that is the last message. The next prompt brings the pass.
  const isAboutToPrint = ctx.mode === "print" && link.hasAnswered;
  if (isAboutToPrint && event.reason === "threshold") return { cancel: true };
  const reply = await link.ask("pass", {
    limits: limitsOf(ctx),
    moment: event.reason === "manual" ? "request" : "full",
    goal: event.customInstructions ?? "",
    ...historyOf(ctx),
  });
  if (reply?.verdict !== "pass") {
    await link.showMessage(reply);
    return reply?.verdict === "leave" ? { cancel: true } : undefined;
  }
  link.replyToCompaction = reply;
  append(ctx, reply.changes.entries);
  // After a cancelled compaction, pi would not repeat a request that the API has refused.
  const { tokensBefore } = event.preparation;
  return { compaction: { ...reply.changes.compaction, tokensBefore } };
}

function endCompaction(_event, ctx) {
  const link = linkOf(ctx);
  const reply = link.replyToCompaction;
  link.replyToCompaction = undefined;
  link.forgetMarks();
  // pi draws the chat anew after this event, which would wipe out the message.
  if (reply) setTimeout(() => link.showMessage(reply).catch(() => {}), 0);
}

// Names a message as `anchors_of` in entries.py does. `counts` has the names so far.
function anchorOf(message, counts) {
  const isSummary = message.role === "compactionSummary";
  const mark = isSummary ? Buffer.byteLength(message.summary) : message.timestamp;
  const name = `${message.role}:${mark ?? ""}`;
  const count = counts.get(name) ?? 0;
  counts.set(name, count + 1);
  return `${name}:${count}`;
}

// pi cannot insert a message into its history, so a pass appends one with all the notes.
function spreadNotes(messages) {
  const notes = new Map();
  const others = [];
  for (const message of messages) {
    if (message.customType !== NOTES_TYPE) {
      others.push(message);
      continue;
    }
    for (const [index, anchor] of message.details.after.entries()) {
      const note = { role: "user", content: [message.content[index]], timestamp: 0 };
      notes.set(anchor, [...(notes.get(anchor) ?? []), note]);
    }
  }
  const counts = new Map();
  return withNotes(
    others,
    (message) => notes.get(anchorOf(message, counts)) ?? [],
    ({ role }) => role !== "system" && role !== "toolResult",
  );
}

function prepareRequest(event, ctx) {
  const messages = spreadNotes(event.messages);
  // pi would cut `max_tokens` by the count from before the pass. These messages are copies.
  if (endOfBranch(ctx).isEdited) {
    for (const message of messages) {
      if (message.usage) message.usage = { ...message.usage, ...NO_COUNTS };
    }
  }
  return { messages };
}

async function guardCall(event, ctx) {
  const tool = event.toolName.replace(/^lcc_/, "");
  const reason = await linkOf(ctx).reasonToDeny(tool, event.input);
  return reason ? { block: true, reason } : undefined;
}

async function answerTool(name, input, ctx) {
  const { text, image } = await linkOf(ctx).callTool(name, input);
  if (!image) return { content: [{ type: "text", text }], details: {} };
  const [mimeType, data] = image;
  return { content: [{ type: "image", data, mimeType }], details: {} };
}

function registerTools(pi) {
  const taken = pi.getAllTools().map(({ name }) => name);
  for (const { name, description, schema } of SETUP.tools) {
    pi.registerTool({
      name: taken.includes(name) ? `lcc_${name}` : name,
      label: name,
      description,
      parameters: schema,
      execute: (_id, input, _signal, _onUpdate, ctx) => answerTool(name, input, ctx),
    });
  }
}

export default function (pi) {
  // pi refuses to start if two extensions load with tools of one name, so ours come later.
  // A program that embeds pi need not announce the start of a session.
  let hasTools = false;
  for (const event of ["session_start", "before_agent_start"]) {
    pi.on(event, () => {
      if (!hasTools) registerTools(pi);
      hasTools = true;
    });
  }
  pi.on("session_start", (_event, ctx) => linkOf(ctx).fetchMarks(limitsOf(ctx)));
  pi.on("before_agent_start", startRun);
  pi.on("turn_end", endTurn);
  pi.on("context_with_system", prepareRequest);
  pi.on("session_before_compact", compact);
  pi.on("session_compact", endCompaction);
  pi.on("session_tree", (_event, ctx) => linkOf(ctx).forgetMarks());
  pi.on("tool_call", guardCall);
}
