// Passes Claude Code's events to `lcc hook`, and applies what comes back. It decides nothing.
// hook_events.py, in lcc's source, describes the events and the replies.
//
// The client calls each handler with its own API (`$`), the event, and `next`, which does what
// the client would do without this plugin.
//
// It is one file because Claude Code 2.1.287 refuses a module that passes `$` across an import.

const TIMEOUT_MS = 120_000;
const TOAST_MS = 10_000;
const TOAST_CHARACTERS = 120; // the terminal cuts a longer one
const AFTER_EXPIRY_MS = 100;
const OWN_TOOL = /^mcp__lcc__(recall|search)$/;
const CACHE_SECONDS = { "5m": 300, "1h": 3600 };
const FIXED_CATEGORIES = ["system_prompt", "system_tools", "mcp_tools"];
const NEW_START_OUTPUT = "SessionStart:compact hook success: ";

let options = {};
// Why lcc has asked for the compaction that comes next, if it has.
let ownOccasion;
// What the user has asked of `/lcc`, if that has started the compaction that comes next.
let ownRequest;
// While the client's threshold is lowered, the value that the variable had before.
let lowered;
// Within a turn, lcc need not be asked under this size while the prompt cache is warm.
let askAgainAt = 0;
// How many requests were made since the last compaction. After a resume that is unknown.
let requests;
let isResumedCold = false;
let isInTurn = false;
let cacheTimer;
// The agents that have had a pass because they were full, and no response since.
const awaitingResponse = new Set();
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

// Returns what the client knows of the main conversation's size.
async function contextSize($) {
  // The client estimates this breakdown locally. Only it shows where the client compacts.
  const { context, promptCache } = await $.session.usage({ breakdown: "summary" });
  let fixed = 0;
  for (const { id, tokens } of context.breakdown?.categories ?? []) {
    if (FIXED_CATEGORIES.includes(id)) fixed += tokens;
  }
  const { autoCompactThreshold, rawMaxTokens } = context.breakdown ?? {};
  return {
    tokens: context.tokens,
    limit: autoCompactThreshold ?? rawMaxTokens ?? context.window,
    fixed,
    cacheSeconds: CACHE_SECONDS[promptCache?.ttl],
  };
}

// Starting a pass

function countRequest() {
  if (requests !== undefined) requests += 1;
}

function isCacheCold(promptCache) {
  if (isResumedCold) return true;
  return promptCache?.expiresAt !== undefined && !promptCache.isWarm;
}

// Says whether lcc wants a pass now. If so, the next compaction is taken to be that pass.
async function isPassDue($, occasion) {
  if (options.turnEndTokens === 0 || ownOccasion) return false;
  const size = await contextSize($);
  if (!size.tokens) return false; // nothing has been added since the last compaction
  const reply = await askLcc($, "due", { occasion, requests, ...size }).catch(() => ({}));
  askAgainAt = reply.askAgainAt ?? Infinity;
  if (reply.compact) ownOccasion = occasion;
  return Boolean(reply.compact);
}

// The client takes the command only once the calling hook has returned, so it is not awaited.
function runCompactCommand($) {
  $.command.run({ command: "compact" }).catch(() => {
    ownOccasion = undefined;
  });
}

// Within a turn the client takes no command. But before each request it compares the context with
// its threshold, so that is lowered until the compaction starts.
async function passBeforeRequest($) {
  if (options.turnEndTokens === 0) return;
  const { context, promptCache } = await $.session.usage();
  const isCold = isCacheCold(promptCache);
  isResumedCold = false;
  if (!isCold && !(context.tokens >= askAgainAt)) return;
  const { breakdown } = (await $.session.usage({ breakdown: "summary" })).context;
  if (!breakdown?.isAutoCompactEnabled) {
    askAgainAt = Infinity;
    return;
  }
  if (!(await isPassDue($, isCold ? "cold_cache" : "mid_turn"))) return;
  lowered = { before: await $.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE") };
  const percent = Math.max(Math.floor((90 * context.tokens) / context.window), 1);
  await $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", String(percent));
}

async function restoreThreshold($) {
  if (!lowered) return;
  await $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", lowered.before);
  lowered = undefined;
  ownOccasion = undefined;
}

async function submitPrompt($, event, next) {
  if (!isInTurn) await passBeforeRequest($);
  return next(event);
}

function startTurn($, event, next) {
  if (!event.agentId) isInTurn = true;
  return next(event);
}

async function endBatch($, event, next) {
  const result = await next(event);
  awaitingResponse.delete(event.agent_id);
  if (!event.agent_id) {
    countRequest();
    await restoreThreshold($); // in case the client did not compact
    await passBeforeRequest($);
  }
  return result;
}

// Waits until the prompt cache has expired. Any request moves that time, so it is read again.
async function watchCache($) {
  cacheTimer?.cancel();
  const { promptCache } = await $.session.usage();
  if (isInTurn || promptCache?.expiresAt === undefined) return;
  if (promptCache.isWarm) {
    const left = Math.max(promptCache.expiresAt - (await $.clock.now()), 0);
    cacheTimer = $.clock.after(left + AFTER_EXPIRY_MS, () => watchCache($));
  } else if (await isPassDue($, "cold_cache")) {
    // From a timer, `$.session.compact()` would skip this plugin, and summarise.
    if (isInTurn) ownOccasion = undefined;
    else runCompactCommand($);
  }
}

async function endTurn($, event, next) {
  const result = await next(event);
  awaitingResponse.delete(event.agentId);
  if (event.agentId) return result;
  isInTurn = false;
  countRequest();
  await restoreThreshold($);
  if (event.reason === "answer" && (await isPassDue($, "turn_end"))) {
    // A headless client refuses this call.
    await $.session.compact().catch(() => runCompactCommand($));
  }
  await watchCache($);
  return result;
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

// Returns why lcc has started this compaction, if it has.
async function takeOccasion($, event) {
  // A lowered threshold also catches a subagent that is far from full.
  if (event.agentId) return lowered ? "mid_turn" : undefined;
  const isExpected = lowered ? event.trigger === "auto" : event.trigger !== "auto";
  const occasion = isExpected ? ownOccasion : undefined;
  await restoreThreshold($);
  ownOccasion = undefined;
  isResumedCold = false;
  return occasion;
}

function takeRequest(event) {
  if (event.agentId || event.trigger !== "manual") return undefined;
  const request = ownRequest;
  ownRequest = undefined;
  return request;
}

async function askForPass($, event, occasion) {
  const request = takeRequest(event);
  try {
    return await askLcc($, "compact", {
      occasion,
      request,
      trigger: event.trigger,
      refusedAgain: event.trigger === "auto" && awaitingResponse.has(event.agentId),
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
    if (occasion || request) return { skip: why };
    return { toast: `${why} Claude summarises instead.` };
  }
}

// Returns the client's rows for lcc's. Each of those is the handle of a row, or a new row.
function rowsForClient(event, rows) {
  const rowByHandle = new Map(event.messages.map((row) => [row.handle, row]));
  return rows.map((row) => rowByHandle.get(row) ?? row);
}

async function summariseOldest(event, next, summary) {
  const result = await next({ ...event, messages: rowsForClient(event, summary.oldest) });
  if (result.skip) return result;
  // The client keeps the last of those rows too. Their thinking is void after a summary.
  const [summaryRow, ...kept] = result.messages;
  const tail = kept.filter((row) => row.role === "user" || row.text || row.toolUses.length > 0);
  const prompts = summary.prompts.filter(({ text }) => !tail.some((row) => row.text === text));
  const newest = rowsForClient(event, summary.newest);
  return { ...result, messages: [summaryRow, ...prompts, ...tail, ...newest] };
}

async function compact($, event, next) {
  if (event.trigger === "precompute") return { skip: "lcc needs no head start" };
  const occasion = await takeOccasion($, event);
  const reply = await askForPass($, event, occasion);
  if (reply.toast) await $.ui.toast(reply.toast, { timeoutMs: TOAST_MS });
  if (reply.toast?.length > TOAST_CHARACTERS) await $.ui.log(reply.toast);
  if (reply.skip) return { skip: reply.skip };
  if (!event.agentId) {
    askAgainAt = 0;
    requests = 0;
  }
  startOutputByAgent.set(event.agentId, reply.startOutput);
  if (reply.summary) return summariseOldest(event, next, reply.summary);
  if (!reply.rows) return next(event);
  if (event.trigger === "auto" && !occasion) awaitingResponse.add(event.agentId);
  return { messages: rowsForClient(event, reply.rows) };
}

// The output of SessionStart hooks

// Says whether the context still has an output, as whole lines of a text that the pass kept.
function isKept(startOutput, output) {
  const lines = `\n${output.trim()}\n`;
  return startOutput.kept.some((text) => `\n${text}\n`.includes(lines));
}

async function runStartHooks($, event, next) {
  const result = await next(event);
  if (event.source !== "compact") {
    startOutputByAgent.clear();
    askAgainAt = 0;
    requests = ["startup", "clear"].includes(event.source) ? 0 : undefined;
    isResumedCold = Boolean(event.prompt_cache_likely_expired);
  }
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

// The command /lcc

async function registerCommand($, event, next) {
  await $.command.register({
    name: "lcc",
    description: "Show what lcc has done to the context, or steer it",
    argumentHint: "[pin PATH|ID | unpin PATH|ID | undo | explain | summary]",
  });
  return registerTools($, event, next);
}

function startRequest($, { request, instructions }) {
  ownRequest = request;
  $.command.run({ command: "compact", args: instructions ?? "" }).catch((error) => {
    ownRequest = undefined;
    return $.ui.log(`Claude Code did not start the compaction: ${error.message}`);
  });
}

async function answerCommand($, event) {
  let reply;
  try {
    const fields = { words: event.args, columns: event.presentation?.columns };
    reply = await askLcc($, "command", { ...fields, ...(await contextSize($)) });
  } catch (error) {
    reply = { text: `lcc could not run (${error.message}); try \`lcc doctor\`.` };
  }
  // The client takes no command while this one runs.
  if (reply.request) $.clock.after(0, () => startRequest($, reply));
  return { text: reply.text, isTextDisplayOnly: true };
}

// Tools

async function registerTools($, event, next) {
  try {
    const reply = await askLcc($, "tools", { root: $.plugin.root });
    for (const tool of reply.tools) {
      await $.tool.register({
        ...tool,
        isDeferred: false,
        isReadOnly: true,
        isConcurrencySafe: true,
      });
    }
    if (reply.notice) await $.ui.log(reply.notice);
  } catch (error) {
    const advice =
      "Install it, then run `lcc setup claude`. " +
      "To do without it, run `claude plugin marketplace remove lcc`.";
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
  on("session.start", registerCommand);
  on("command.run", { command: "lcc" }, answerCommand);
  on("session.compact", compact);
  on("classic.SessionStart", runStartHooks);
  on("prompt.attachment", { type: "hook_success" }, keepOneCopy);
  on("prompt.attachment", { type: "hook_additional_context" }, keepOneCopy);
  on("tool.call", callTool);
  on("prompt.submit", submitPrompt);
  on("turn.start", startTurn);
  on("classic.PostToolBatch", endBatch);
  on("turn.complete", endTurn);
}
