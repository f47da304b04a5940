"""What Claude Code makes of the replies of `lcc hook`."""


def applied(reply, messages):
    """The messages that the client has once it has applied a reply."""
    result = []
    for row in reply["rows"]:
        if isinstance(row, str):
            result.append(messages[int(row[1:])])
            continue
        content = [{"type": "text", "text": row["text"]}]
        for use in row["toolUses"]:
            call = {"id": use["tool_use_id"], "name": use["tool"], "input": use["input"]}
            content = [{"type": "tool_use", **call}]
        for each in row.get("toolResults", []):
            block = {"type": "tool_result", "tool_use_id": each["tool_use_id"]}
            content = [block | {"content": each["text"], "is_error": each["isError"]}]
        result.append({"role": row["role"], "content": content})
    return result
