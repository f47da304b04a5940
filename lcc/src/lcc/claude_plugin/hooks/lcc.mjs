// Passes Claude Code's events to `lcc hook`, and applies what comes back. It decides nothing.

const TIMEOUT_MS = 120_000;
const TOAST_MS = 10_000;
const OWN_TOOL = /^mcp__lcc__(recall|search)$/;
const CACHE_SECONDS = { "5m": 300, "1h": 3600 };
const NEW_START_OUTPUT = "SessionStart:compact hook success: ";

let options = {};
let compactingAtTurnEnd = false;
// By agent, what the last pass said about the output of SessionStart hooks, which run again next.
const startOutput = new Map();

async function ask($, name, event) {
  const session = await $.session.id();
  const done = await $.process.run([options.command || "lcc", "hook", name], {
    stdin: JSON.stringify({ options, session, ...event }),
    timeoutMs: TIMEOUT_MS,
  });
  if (done.exitCode !== 0) {
    throw new Error(done.stderr.trim().split("\n").pop() || `exit code ${done.exitCode}`);
  }
  return JSON.parse(done.stdout);
}

async function contextSize($) {
  // The summary is estimated locally. Only it knows a window that the user has made smaller.
  const { context, promptCache } = await $.session.usage({ breakdown: "summary" });
  return {
    tokens: context.tokens,
    window: context.breakdown?.rawMaxTokens ?? context.window,
    cacheSeconds: CACHE_SECONDS[promptCache?.ttl],
  };
}

function leanResult({ tool_use_id, text, isError, result }) {
  const isRecord = result && typeof result === "object" && !Array.isArray(result);
  const recordFields = isRecord ? Object.keys(result).filter((key) => result[key]) : [];
  return { tool_use_id, text, isError, recordFields };
}

// Rows repeat each output up to three times. lcc needs it once.
function lean({ role, text, toolUses, toolResults, handle }) {
  return {
    role,
    text,
    handle,
    toolUses: toolUses.map(({ tool_use_id, tool, input }) => ({ tool_use_id, tool, input })),
    toolResults: toolResults?.map(leanResult),
  };
}

async function compact($, e, next) {
  const turnEnd = compactingAtTurnEnd && !e.agentId && e.trigger !== "auto";
  if (turnEnd) compactingAtTurnEnd = false;
  let reply;
  try {
    reply = await ask($, "compact", {
      turnEnd,
      trigger: e.trigger,
      agent: e.agentId,
      instructions: e.instructions,
      cwd: await $.session.cwd(),
      model: e.agentId ? undefined : await $.session.model(),
      ...(await contextSize($)),
      messages: e.messages.map(lean),
      api: await $.session.messages({ as: "api", agentId: e.agentId }),
    });
  } catch (error) {
    const why = `lcc could not run (${error.message}); try \`lcc doctor\`.`;
    reply = turnEnd ? { skip: why } : { toast: `${why} Claude summarises instead.` };
  }
  if (reply.toast) await $.ui.toast(reply.toast, { timeoutMs: TOAST_MS });
  if (reply.skip) return { skip: reply.skip };
  startOutput.set(e.agentId, reply.startOutput);
  if (!reply.rows) return next(e);
  const byHandle = new Map(e.messages.map((row) => [row.handle, row]));
  return { messages: reply.rows.map((row) => byHandle.get(row) ?? row) };
}

function isKept(told, output) {
  return told.kept.some((text) => `\n${text}\n`.includes(`\n${output.trim()}\n`));
}

async function runStartHooks($, e, next) {
  const result = await next(e);
  if (e.source !== "compact") startOutput.clear();
  const told = startOutput.get(e.agent_id);
  if (!told) return result;
  // The client then asks about each old output, and after those about each new one.
  if (told.drop.length) $.ui.invalidate("prompt.attachment");
  const fresh = (result.additionalContext ?? []).filter((context) => !isKept(told, context));
  return { ...result, additionalContext: [...told.add.splice(0), ...fresh] };
}

function keepOneCopy($, e, next) {
  const told = startOutput.get(e.agentId);
  if (!told || e.origin.event !== "SessionStart") return next(e);
  const index = told.drop.indexOf(e.text.trim());
  if (index >= 0) {
    told.drop.splice(index, 1);
    return { text: null };
  }
  if (e.text.startsWith(NEW_START_OUTPUT) && isKept(told, e.text.slice(NEW_START_OUTPUT.length))) {
    return { text: null };
  }
  return next(e);
}

async function answerOwnTool($, e) {
  const { tool, tool_use_id, agentId, ...given } = e;
  const reply = await ask($, "call", { tool: OWN_TOOL.exec(tool)[1], arguments: given }).catch(
    (error) => ({ error: `lcc could not run: ${error.message}` }),
  );
  if (reply.error) return { deny: reply.error };
  if (!reply.image) return { result: reply.text };
  const [media_type, data] = reply.image;
  return { result: [{ type: "image", source: { type: "base64", media_type, data } }] };
}

async function callTool($, e, next) {
  if (OWN_TOOL.test(e.tool)) return answerOwnTool($, e);
  // Nearly no call mentions a stub, and the others need not wait for a process.
  if (JSON.stringify(e).includes("lcc recall ")) {
    const unchecked = { deny: "lcc could not check whether this call holds a stub." };
    const reply = await ask($, "guard", { arguments: e }).catch(() =>
      options.stashInputs ? unchecked : {},
    );
    if (reply.deny) return { deny: reply.deny };
  }
  return next(e);
}

async function endTurn($, e, next) {
  const result = await next(e);
  if (e.agentId || e.reason !== "answer" || options.turnEndTokens === 0) return result;
  const reply = await ask($, "turn-end", await contextSize($)).catch(() => ({}));
  if (reply.compact) {
    compactingAtTurnEnd = true;
    // A headless run refuses the direct call, but takes the command once this hook has returned.
    await $.session.compact().catch(() => {
      $.command.run({ command: "compact" }).catch(() => (compactingAtTurnEnd = false));
    });
  }
  return result;
}

async function start($, e, next) {
  try {
    for (const tool of (await ask($, "tools", {})).tools) {
      await $.tool.register({ ...tool, isDeferred: false, isReadOnly: true, isConcurrencySafe: true });
    }
  } catch (error) {
    await $.ui.log(`lcc could not run (${error.message}). Install it, then run \`lcc setup claude\`.`);
  }
  return next(e);
}

export function register(on, configured) {
  options = configured;
  on("session.start", start);
  on("session.compact", compact);
  on("classic.SessionStart", runStartHooks);
  on("prompt.attachment", { type: "hook_success" }, keepOneCopy);
  on("prompt.attachment", { type: "hook_additional_context" }, keepOneCopy);
  on("tool.call", callTool);
  on("turn.complete", endTurn);
}
