"""Take back the last pass of a running conversation. It is checked and committed like a pass."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, NamedTuple

from lcc._core.clients import LiveContext, Undo
from lcc._core.edits import Insert, Replace, TakeOut
from lcc._core.errors import InputError, RecallError
from lcc._core.events import Event, Outcome
from lcc._core.model import Copy, Note, Saved
from lcc._core.stubs import list_ids
from lcc._pass.apply import claim_notes
from lcc._pass.changes import Changes
from lcc._pass.check import render_and_check
from lcc._pass.commit import commit
from lcc._pass.drafts import event_in, policy_for_room
from lcc._pass.progress import changes_of
from lcc._pass.reversal import KIND, Reversal, decode_reversal
from lcc._pass.thinking import thinking_edits
from lcc._pass.timing import MAIN, SUBAGENT, live_event
from lcc._stash.folds import join_pieces, key_of
from lcc._stash.resolve import resolve_stubs

if TYPE_CHECKING:
    from lcc._core.model import Block, Transcript
    from lcc._plugins.readers import Reading
    from lcc._stash.store import Store

_NOT_THERE = "the context no longer has what the last pass left, as after a rewind or a summary"


class LastPass(NamedTuple):
    reversal: str
    """The digest of that blob."""
    size_now: float
    size_without: float
    """About the size of the context once the pass is taken back."""


def pass_to_undo(store: Store, context: LiveContext) -> LastPass:
    """Return the session's last pass, or raise if the ledger shows that it cannot be undone."""
    event = _last_pass(store, context.session.id)
    size_now = context.tokens or event.tokens_after
    size_without = size_now + event.tokens_before - event.tokens_after
    for claim, claimed_by in store.ledger.uses_in_session(context.session.id):
        if claim.kind != KIND or claimed_by.id != event.id:
            continue
        policy = policy_for_room(context, store.host.settings, size_without)
        if not policy.leaves_room(size_without):
            raise InputError(
                f"without the last pass the context would not fit: about {size_without:,.0f} "
                f"tokens, where it is full at {policy.tokens:,.0f}. The agent can recall what left"
            )
        return LastPass(claim.digest, size_now, size_without)
    raise InputError(
        "the last pass kept no record by which to take it back. "
        "`lcc restore` on the closed session takes back all passes"
    )


def _last_pass(store: Store, session_id: str) -> Event:
    events = [event for event in changes_of(store, session_id) if event.via != SUBAGENT]
    if not any(event.outcome is Outcome.COMPACTED for event in events):
        raise InputError("there is no pass to take back")
    last = events[-1]
    if last.outcome is Outcome.SUMMARY:
        raise InputError("a summary came after the last pass, so that cannot be taken back")
    if last.outcome is Outcome.RESTORED:
        advice = ". `lcc restore` on the closed session takes back all" if last.via == MAIN else ""
        raise InputError(f"the last pass has been taken back already{advice}")
    return last


def undo(store: Store, reading: Reading, context: LiveContext) -> Undo:
    last = pass_to_undo(store, context)
    transcript = reading.transcript
    reversal = decode_reversal(store.read(last.reversal))
    changes = _reverse(store, transcript, reversal, _blobs_of(store, reading, reversal))
    changes.edit_thinking(transcript, thinking_edits(transcript, store.host.settings))
    rendered = render_and_check(reading, changes, Copy(session=transcript.session))

    # The stubs and notes of earlier passes are in use again.
    stubs = resolve_stubs(store, rendered.transcript)
    for block_id, stubbed in stubs.resolved.items():
        changes.keep_alive(rendered.transcript.blocks[block_id], stubbed.original)
    claims = Changes()  # `changes` has edits under the ids of the blocks before the undo
    claim_notes(claims, stubs.notes)
    changes.claims += claims.claims
    changes.earlier_digests |= claims.earlier_digests

    event = live_event(context, Outcome.RESTORED, "undo", last.size_now, last.size_without)
    event = event_in(store, context.session, event, transcript.cwd)
    return Undo(rendered.content, last.size_without, lambda: commit(store, event, changes))


def _blobs_of(store: Store, reading: Reading, reversal: Reversal) -> dict[str, bytes]:
    wanted = {step.block.blob for step in reversal.steps if step.block.blob}
    blobs = store.fetch(wanted, [reading.source])
    if wanted - blobs.keys():
        missing = list_ids(wanted - blobs.keys())
        raise RecallError(f"the stash lacks {missing}; run `lcc stash repair`")
    return blobs


def _reverse(
    store: Store, transcript: Transcript, reversal: Reversal, blobs: Mapping[str, bytes]
) -> Changes:
    """Return the changes that apply a reversal to a context, which may have grown since."""
    stubs = resolve_stubs(store, transcript)
    found = _find_again(reversal.keys, transcript.blocks)
    changes = Changes()
    for position in reversal.notes:
        if found.get(position) not in stubs.notes:
            raise InputError(_NOT_THERE)
        changes.edits[found[position]] = TakeOut(found[position])

    # The client may have dropped a block. What went before it then follows the one before.
    places = [found.get(0, 0)]
    for position in range(1, len(reversal.keys) + 1):
        after_previous = places[-1] + 1 if position - 1 in found else places[-1]
        places.append(found.get(position, after_previous))

    for step in reversal.steps:
        place = places[step.position]
        content = step.block.content(blobs)
        block = step.block.as_block(content)
        if step.action == "insert text":
            changes.inserts.append(Insert(place, Note(block.text), (block,)))
        elif step.action == "insert":
            saved = Saved(join_pieces(step.block.saved, blobs)) if step.block.saved else None
            changes.inserts.append(Insert(place, saved, (block,)))
        elif found.get(step.position) in stubs.resolved and not transcript.blocks[place].held:
            changes.edits[place] = Replace(place, content)
    if not changes.edits:
        only_pictures = "the last pass took out only pictures, which cannot be put back"
        raise InputError(_NOT_THERE if reversal.steps else only_pictures)
    return changes


def _find_again(keys: Sequence[str], blocks: Sequence[Block]) -> dict[int, int]:
    """By the position of each key, the id of its block, if that is still there."""
    matcher = SequenceMatcher(None, keys, [key_of(block) for block in blocks], autojunk=False)
    found = {}
    for position, block_id, length in matcher.get_matching_blocks():
        for offset in range(length):
            found[position + offset] = block_id + offset
    return found
