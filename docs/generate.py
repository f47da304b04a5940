"""Write the references of commands and settings: `python docs/generate.py`."""

from dataclasses import MISSING, fields
from pathlib import Path

import click

from lcc._cli import main
from lcc._core.jsontext import to_json
from lcc._plugins.settings import Settings

FOLDER = Path(__file__).parent
MARK = "<!-- The rest is written by docs/generate.py. -->\n"


def commands(command, parent=None):
    name = command.name if parent else "lcc"
    context = click.Context(command, parent, name, terminal_width=92, **command.context_settings)
    yield f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if not isinstance(command, click.Group):
        return
    for child_name in command.list_commands(context):
        child = command.get_command(context, child_name)
        if not child.hidden:
            yield from commands(child, context)


def settings():
    yield "\n| Setting | Default | Meaning |\n| --- | --- | --- |\n"
    for setting in fields(Settings):
        unset = setting.default in (MISSING, "", ())
        default = "" if unset else f"`{to_json(setting.default).replace(',', ', ')}`"
        yield f"| `{setting.name}` | {default} | {setting.metadata['help']} |\n"


def pages():
    for name, generated in (("commands.md", commands(main)), ("settings.md", settings())):
        written = (FOLDER / name).read_text("utf-8").partition(MARK)[0]
        yield FOLDER / name, written + MARK + "".join(generated)


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, "utf-8", newline="\n")
