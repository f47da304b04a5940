"""Time lcc's adapters inside the real pi and OpenCode, for each request of a long session.

It needs what the `clients` tests need, and a network of loopback only:

LCC_TEST_AGENTS=.ci/cache/agents/node_modules python benchmarks/adapters.py [Pi OpenCode1 OpenCode2]
"""

import json
import sys
import tempfile
import time
from bisect import bisect
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

import coding_agents as agents
from claude_client import size_of
from loopback import Server

WINDOW = 1_000_000
"""In so large a window, the most that lcc lets a request hold is a full one of 200,000."""
FULL = 150_000
LARGE_STEPS = 30
SMALL_STEPS_BETWEEN = 2

# Stands in the adapter's place, and logs how long each of its hooks takes.
WRAPPER = """
import { appendFileSync } from "node:fs";
import adapter from ADAPTER;

const timed = (hook) => (...given) => {
  const start = performance.now();
  const log = () => appendFileSync(LOG, `${Date.now()} ${performance.now() - start}\\n`);
  const result = hook(...given);
  if (result instanceof Promise) return result.finally(log);
  log();
  return result;
};
const withTimed = (holder, name) =>
  ({ ...holder, [name]: (on, hook) => holder[name](on, timed(hook)) });

const forOpenCode = {
  id: "lcc",
  async server(input) {
    const hooks = await adapter.server(input);
    for (const name in hooks) if (name !== "tool") hooks[name] = timed(hooks[name]);
    return hooks;
  },
  setup(ctx) {
    if (!ctx.session) return;
    const tool = withTimed(ctx.tool, "hook");
    return adapter.setup({ ...ctx, session: withTimed(ctx.session, "hook"), tool });
  },
};
export default adapter.id ? forOpenCode : (pi) => adapter(withTimed(pi, "on"));
"""


def wrap_adapter(agent, log):
    real = agent.home / "adapter.mjs"
    agent.adapter.rename(real)
    wrapper = WRAPPER.replace("ADAPTER", json.dumps(str(real)))
    agent.adapter.write_text(wrapper.replace("LOG", json.dumps(str(log))))


def run_session(kind, root):
    """Return each request, and the milliseconds that the hooks took since the one before."""
    api = agents.AgentApi()
    arrivals = []

    def answer(request):
        arrivals.append(time.time() * 1000)
        if len(arrivals) == 1:
            time.sleep(3)  # as long as a model takes, in which lcc gives its first marks
        return api(request)

    (root / "home").mkdir()
    with Server(answer) as server:
        agent = type(kind.__name__, (kind,), {"window": WINDOW})(root, server.url, api)
        agent.lcc("setup", agent.name)
        wrap_adapter(agent, root / "log")
        for number in range(LARGE_STEPS):
            api.script.append(agent.step(number, 900))
            api.script += [[agent.shell(f"echo {n}")] for n in range(SMALL_STEPS_BETWEEN)]
        agent.ask("Read the logs.")
        agent.ask("Go on.")
    spent = [0.0] * (len(arrivals) + 1)
    for line in (root / "log").read_text().splitlines():
        end, milliseconds = map(float, line.split())
        spent[bisect(arrivals, end)] += milliseconds
    return api.turns, spent


def main():
    print("| Client | Requests | Median | 95% | Slowest | When full | Resume | Pass |")
    print("| --- | --- | --- | --- | --- | --- | --- | --- |")
    for name in sys.argv[1:] or ["Pi", "OpenCode1", "OpenCode2"]:
        with tempfile.TemporaryDirectory() as folder:
            requests, spent = run_session(getattr(agents, name), Path(folder))
        assert agents.extends(requests[-1], requests[-2]), "a pass was due at the resume"
        requests.pop()
        others, full, passes = [spent[0]], [], []
        for number, request in enumerate(requests[1:], 1):
            if not agents.extends(request, requests[number - 1]):
                passes.append(spent[number])
                continue
            others.append(spent[number])
            if size_of(request) >= FULL:
                full.append(spent[number])
        figures = [median(others), quantiles(others, n=20)[-1], max(others), median(full)]
        cells = " | ".join(f"{figure:.1f} ms" for figure in figures)
        slow = f"{spent[len(requests)] / 1000:.1f} s | {median(passes) / 1000:.1f} s"
        print(f"| {name} | {len(others)} | {cells} | {slow} |")


if __name__ == "__main__":
    main()
