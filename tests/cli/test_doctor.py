"""`lcc doctor` names each fault and its remedy."""

import lcc
import sessions as s


def test_doctor_says_what_is_wrong_and_how_to_mend_it(cli, stash, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "`claude` is not on PATH" in cli("setup", "claude", code=1).said
    lcc.compact(s.talk().messages)
    healthy = cli("doctor").stdout
    assert "lcc tokenizer fetch" in healthy and "python: compacted" in healthy
    next(stash.iterdir()).unlink()
    assert "run `lcc stash repair`" in cli("doctor", code=1).stdout
