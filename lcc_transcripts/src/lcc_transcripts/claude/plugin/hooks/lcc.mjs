// Passes Claude Code's events to `lcc hook`, and applies what comes back. It decides nothing.
// hook_events.py, in lcc's source, describes the events and the replies.
//
// The client calls each handler with its own API (`$`), the event, and `next`, which does what
// the client would do without this plugin.

const TIMEOUT_MS = 120_000;
const TOAST_MS = 10_000;
const OWN_TOOL = /^mcp__lcc__(recall|search)$/;
const CACHE_SECONDS = { "5m": 300, "1h": 3600 };
const NEW_START_OUTPUT = "SessionStart:compact hook success: ";

let options = {};
let compactingAtTurnEnd = false;
// By agent, what the last pass said about the output of SessionStart hooks, which run again next.
const startOutputByAgent = new Map();

// Runs `lcc hook NAME` and returns its reply. Throws if lcc fails.
async function askLcc($, name, fields) {
  const session = await $.session.id();
  const finished = await $.process.run([options.command || "lcc", "hook", name], {
    stdin: JSON.stringify({ options, session, ...fields }),
    timeoutMs: TIMEOUT_MS,
  });
  if (finished.exitCode !== 0) {
    const lastLine = finished.stderr.trim().split("\n").pop();
    throw new Error(lastLine || `exit code ${finished.exitCode}`);
  }
  return JSON.parse(finished.stdout);
}

// Returns the size of the context, its window, and the lifetime of the prompt cache.
async function contextSize($) {
  // The client estimates this breakdown locally. Only it shows a window that the user has reduced.
  const { context, promptCache } = await $.session.usage({ breakdown: "summary" });
  return {
    tokens: context.tokens,
    window: context.breakdown?.rawMaxTokens ?? context.window,
    cacheSeconds: CACHE_SECONDS[promptCache?.ttl],
  };
}

// Compaction

// Returns a result with only the names of the fields that are set in the client's record of it.
function resultForLcc({ tool_use_id, text, isError, result }) {
  let recordFields = [];
  if (result && typeof result === "object" && !Array.isArray(result)) {
    recordFields = Object.keys(result).filter((key) => result[key]);
  }
  return { tool_use_id, text, isError, recordFields };
}

// Returns a row with each output once. The client's own rows have it up to three times.
function rowForLcc({ role, text, toolUses, toolResults, handle }) {
  return {
    role,
    text,
    handle,
    toolUses: toolUses.map(({ tool_use_id, tool, input }) => ({ tool_use_id, tool, input })),
    toolResults: toolResults?.map(resultForLcc),
  };
}

async function askForPass($, event, turnEnd) {
  try {
    return await askLcc($, "compact", {
      turnEnd,
      trigger: event.trigger,
      agent: event.agentId,
      instructions: event.instructions,
      cwd: await $.session.cwd(),
      model: event.agentId ? undefined : await $.session.model(),
      ...(await contextSize($)),
      messages: event.messages.map(rowForLcc),
      api: await $.session.messages({ as: "api", agentId: event.agentId }),
    });
  } catch (error) {
    const why = `lcc could not run (${error.message}); try \`lcc doctor\`.`;
    if (turnEnd) return { skip: why };
    return { toast: `${why} Claude summarises instead.` };
  }
}

async function compact($, event, next) {
  const turnEnd = compactingAtTurnEnd && !event.agentId && event.trigger !== "auto";
  if (turnEnd) compactingAtTurnEnd = false;
  const reply = await askForPass($, event, turnEnd);
  if (reply.toast) await $.ui.toast(reply.toast, { timeoutMs: TOAST_MS });
  if (reply.skip) return { skip: reply.skip };
  startOutputByAgent.set(event.agentId, reply.startOutput);
  if (!reply.rows) return next(event);
  // Each row of the reply is either the handle of a row that stays, or a new row.
  const rowByHandle = new Map(event.messages.map((row) => [row.handle, row]));
  return { messages: reply.rows.map((row) => rowByHandle.get(row) ?? row) };
}

async function compactAtTurnEnd($) {
  compactingAtTurnEnd = true;
  try {
    await $.session.compact();
  } catch {
    // A headless client refuses that call. It takes the command, but only once this hook has
    // returned, so the command must not be awaited.
    $.command.run({ command: "compact" }).catch(() => {
      compactingAtTurnEnd = false;
    });
  }
}

async function endTurn($, event, next) {
  const result = await next(event);
  if (event.agentId || event.reason !== "answer" || options.turnEndTokens === 0) return result;
  const size = await contextSize($);
  const reply = await askLcc($, "turn-end", size).catch(() => ({}));
  if (reply.compact) await compactAtTurnEnd($);
  return result;
}

// The output of SessionStart hooks

// Says whether the context still has an output, as whole lines of a text that the pass kept.
function isKept(startOutput, output) {
  const lines = `\n${output.trim()}\n`;
  return startOutput.kept.some((text) => `\n${text}\n`.includes(lines));
}

async function runStartHooks($, event, next) {
  const result = await next(event);
  if (event.source !== "compact") startOutputByAgent.clear();
  const startOutput = startOutputByAgent.get(event.agent_id);
  if (!startOutput) return result;
  // The client then calls keepOneCopy for each old output, and after those for each new one.
  if (startOutput.drop.length > 0) $.ui.invalidate("prompt.attachment");
  const additionalContext = startOutput.add;
  startOutput.add = [];
  for (const context of result.additionalContext ?? []) {
    if (!isKept(startOutput, context)) additionalContext.push(context);
  }
  return { ...result, additionalContext };
}

// Leaves out an old output that is out of date, and a new one that repeats a kept one.
function keepOneCopy($, event, next) {
  const startOutput = startOutputByAgent.get(event.agentId);
  if (!startOutput || event.origin.event !== "SessionStart") return next(event);
  const index = startOutput.drop.indexOf(event.text.trim());
  if (index >= 0) {
    startOutput.drop.splice(index, 1);
    return { text: null };
  }
  if (event.text.startsWith(NEW_START_OUTPUT)) {
    const output = event.text.slice(NEW_START_OUTPUT.length);
    if (isKept(startOutput, output)) return { text: null };
  }
  return next(event);
}

// Tools

async function registerTools($, event, next) {
  try {
    const reply = await askLcc($, "tools", {});
    for (const tool of reply.tools) {
      await $.tool.register({
        ...tool,
        isDeferred: false,
        isReadOnly: true,
        isConcurrencySafe: true,
      });
    }
  } catch (error) {
    const advice = "Install it, then run `lcc setup claude`.";
    await $.ui.log(`lcc could not run (${error.message}). ${advice}`);
  }
  return next(event);
}

async function answerOwnTool($, event) {
  // The event has the tool's arguments beside the client's own fields.
  const { tool, tool_use_id, agentId, ...toolArguments } = event;
  const [, name] = OWN_TOOL.exec(tool);
  let reply;
  try {
    reply = await askLcc($, "call", { tool: name, arguments: toolArguments });
  } catch (error) {
    return { deny: `lcc could not run: ${error.message}` };
  }
  if (reply.error) return { deny: reply.error };
  if (!reply.image) return { result: reply.text };
  const [media_type, data] = reply.image;
  return { result: [{ type: "image", source: { type: "base64", media_type, data } }] };
}

// Returns why a call must not run, if it has a stub in place of content.
async function reasonToDeny($, event) {
  // Nearly no call mentions a stub, and the others need not wait for a process.
  if (!JSON.stringify(event).includes("lcc recall ")) return undefined;
  try {
    const reply = await askLcc($, "guard", { arguments: event });
    return reply.deny;
  } catch {
    if (options.stashInputs) return "lcc could not check whether this call holds a stub.";
    return undefined;
  }
}

async function callTool($, event, next) {
  if (OWN_TOOL.test(event.tool)) return answerOwnTool($, event);
  const reason = await reasonToDeny($, event);
  if (reason) return { deny: reason };
  return next(event);
}

export function register(on, configured) {
  options = configured;
  on("session.start", registerTools);
  on("session.compact", compact);
  on("classic.SessionStart", runStartHooks);
  on("prompt.attachment", { type: "hook_success" }, keepOneCopy);
  on("prompt.attachment", { type: "hook_additional_context" }, keepOneCopy);
  on("tool.call", callTool);
  on("turn.complete", endTurn);
}
