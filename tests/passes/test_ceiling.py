"""`max_tokens` is a ceiling: it holds where it can, and under it nothing changes."""

import base64
import json
import os
import random

import pytest

import lcc
import sessions as s


def odd_text(kind, seed):
    draw = random.Random(seed)
    alphabet = {"DNA": "acgt", "Amharic": "ሀለሐመሠረሰሸቀበተቸኀነኘአከኸወ "}.get(kind)
    if alphabet:
        return "".join("".join(draw.choices(alphabet, k=70)) + "\n" for _ in range(40))
    return base64.encodebytes(draw.randbytes(2400)).decode()


def odd_session(kind):
    builder = s.TranscriptBuilder().user("Read the samples.")
    for seed in range(12):
        builder.call("Bash", odd_text(kind, seed))
    return builder.chat().messages


@pytest.mark.parametrize("below", [0, 1, 40])
def test_under_the_size_the_input_comes_back_as_it_is(cli, home, below):
    given = json.dumps(s.talk().thinking("Hm.").chat().messages, indent=3).encode()
    size = lcc.compact(given, dry_run=True).report.tokens_before
    result = cli("compact", "-", "--max-tokens", size + below, stdin=given)
    assert result.stdout_bytes == given and "is met already" in result.said
    assert not list(home.rglob("ledger.db"))


def test_a_session_just_over_its_ceiling_is_brought_under_it():
    path = s.write(s.claude(s.talk(1).user(s.log("spoken", 400)).chat().messages))
    size = lcc.compact(path, dry_run=True).report.tokens_before
    report = lcc.compact(path, max_tokens=size - 10).report
    assert report.applied and report.target_met and not report.worth_it


@pytest.mark.parametrize("goal", ["", "wrote rows", "nothing of the kind"])
def test_a_ceiling_holds_for_a_text_whatever_the_goal(goal):
    report = lcc.compact(s.log("line", 900).encode(), goal=goal, max_tokens=1000).report
    assert report.target_met and 500 < report.tokens_after <= 1000


@pytest.mark.corpus
@pytest.mark.parametrize("kind", ["DNA", "base64", "Amharic"])
@pytest.mark.parametrize("vocabulary", ["cached", "absent"])
def test_a_ceiling_holds_by_the_real_count(cli, kind, vocabulary):
    def fetch():
        cli("tokenizer", "fetch", "--from", os.environ["LCC_TEST_VOCABULARY"])

    if vocabulary == "cached":
        fetch()
    small = lcc.compact(odd_session(kind), max_tokens=5000)
    fetch()
    counted = lcc.compact(small.content, dry_run=True, require_exact_tokens=True).report
    assert small.report.target_met and 2500 < counted.tokens_before <= 5000


@pytest.mark.corpus
def test_a_ceiling_holds_for_a_text_of_rare_words_with_no_vocabulary(cli):
    drugs = [
        "atorvastatin",
        "levetiracetam",
        "esomeprazole",
        "rivaroxaban",
        "montelukast",
        "tamsulosin",
    ]
    chance = random.Random(1)
    notes = [f"Then {' and '.join(chance.choices(drugs, k=12))} were given." for _ in range(200)]
    small = lcc.compact("\n\n".join(notes).encode(), goal="tamsulosin", max_tokens=2000)
    cli("tokenizer", "fetch", "--from", os.environ["LCC_TEST_VOCABULARY"])
    counted = lcc.compact(small.content, dry_run=True, require_exact_tokens=True).report
    assert 1500 < counted.tokens_before <= 2000
