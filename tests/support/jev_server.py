"""A System One server that holds requests to the makers' own schema."""

from typesafe_sdk._schemas.models import SystemOneRequest, SystemOneResponse

from loopback import Reply

KEY = "ts-key-Zebra"


def judge(request):
    """Excerpts that mention step 0 are needed. All figures lie under any sensible threshold."""
    body = request.body
    asked = SystemOneRequest.model_validate(body)
    assert body.keys() <= SystemOneRequest.model_fields.keys()
    assert request.path == "/v1/systemone" and 0 < len(asked.questions) <= 60
    answers = {
        name: {"type": "noul", "noul": 0.04 if "step0" in body["state"]["excerpts"][name] else 0.01}
        for name in asked.questions
    }
    reply = {
        "model": "jev-1.13.0",
        "answers": answers,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
    SystemOneResponse.model_validate(reply)
    return Reply(reply)
