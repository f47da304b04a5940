"""Claude Code: its session files, its plugin's hook, setup and checks.

Three modules are entry points, and the others serve them:

`client`       finds and locks sessions (`folder`, `running`), installs and checks the JavaScript
               in `plugin/` (`setup`, `checks`, `installation`), and answers it (`hook`). It also
               takes a trial's prompts to the model (`asking`).
`reader`       reads a session file (`log`, `tree`, `blocks`) and writes it (`document`).
`hook_reader`  reads a running session into a `hook_document`, with `hook_view` and `hook_rebuild`.
"""

CLIENT = "claude"
"""The name of the client plugin."""
