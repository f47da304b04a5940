"""`lcc setup codex` edits only its own part of Codex's configuration."""


def test_setup_codex_keeps_the_rest_of_the_file(cli, home):
    path = home / ".codex" / "config.toml"
    path.parent.mkdir()
    path.write_text(mine := '# mine\nmodel = "m"\n\n[mcp_servers.other]\ncommand = "x"  # too\n')
    cli("setup", "codex")
    once = path.read_text()
    cli("setup", "codex")
    assert once == path.read_text() and once.startswith(mine) and "[mcp_servers.lcc]" in once
    cli("setup", "codex", "--remove")
    assert path.read_text().strip() == mine.strip()
    path.write_text("[broken")
    assert "left alone" in cli("setup", "codex", code=2).said
