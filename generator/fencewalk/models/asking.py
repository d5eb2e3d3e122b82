"""Puts questions to the roles, and enters every call and every loss in the record."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fencewalk.cache import Cache
from fencewalk.models.catalog import (
    Role,
    Server,
    chosen_models,
    find_server,
    hide_keys,
    positive_setting,
)
from fencewalk.models.channels import ApiChannel, Budget, Channel, ExchangeChannel
from fencewalk.models.questions import (
    NOT_SENT,
    Answer,
    Completion,
    Question,
    Redact,
    Request,
    T,
    parse_reply,
)
from fencewalk.models.telemetry import trace_call
from fencewalk.record import Record
from fencewalk.record.inputs import ModelCall, Note
from fencewalk.text import count

# What a review goes without when a role's call fails.
_LOSSES: dict[Role, str] = {
    "propose": "more mutants",
    "triage": "an opinion on a gap",
    "intent": "an opinion on a difference",
    "write": "a test for a gap",
    "scope": "a check of the claim test's assertions",
    "probe": "probes",
    "audit": "an audit of a probe",
    "fix": "a fix",
    "claim": "a test of the claim",
    "match": "a check that a failure matches the issue",
    "read_diff": "an opinion on the diff",
}
# Each question with the request that carries it, by the name of its first request.
_Asks = dict[str, tuple[Question[Any], Request]]


class Models:
    def __init__(self, channel: Channel, record: Record, redact: Redact) -> None:
        self._channel = channel
        self._redact = redact
        self._record = record
        self._max_tokens = positive_setting("FENCEWALK_MODEL_MAX_TOKENS")
        self._answers: dict[str, Answer[Any]] = {}
        self._losses: Counter[tuple[Role, str]] = Counter()

    def ask(self, questions: Sequence[Question[T]]) -> list[Answer[T]]:
        """One answer for each question. Only the exchange raises: `WaitingForReplies`."""
        requests = [self._request(question) for question in questions]
        new: _Asks = {
            request.name(): (question, request)
            for question, request in zip(questions, requests, strict=True)
            if request.name() not in self._answers
        }
        again = self._put(new)
        self._put(again)
        return [self._answers[request.name()] for request in requests]

    def _put(self, asks: _Asks) -> _Asks:
        """One call for each. Returns those to ask once more, as thinking used up their tokens."""
        again: _Asks = {}
        started = time.time_ns()
        completions = self._channel.complete([request for _, request in asks.values()])
        for (name, (question, request)), completion in zip(asks.items(), completions, strict=True):
            answer = _answer(question, completion)
            if completion.long_thinker:
                again[name] = question, request.without_thinking(completion.long_thinker)
            else:
                self._answers[name] = answer
                if answer.value is None:
                    self._channel.forget(request)
                    self._note_loss(request.role, answer.error)
            if completion.status != NOT_SENT:
                call = self._enter(request, replace(completion, error=answer.error))
                ended = min(time.time_ns(), started + int(call.duration * 1e9))
                trace_call(call, request.ids[0], started, ended)
        return again

    def _request(self, question: Question[T]) -> Request:
        prompt = self._redact(question.prompt).encode(errors="replace").decode()
        return Request.of(replace(question, prompt=prompt), self._channel.server, self._max_tokens)

    def _enter(self, request: Request, completion: Completion) -> ModelCall:
        call = ModelCall(
            id=f"c{len(self._record.model_calls) + 1}",
            role=request.role,
            model=completion.model,
            via=self._channel.via,
            prompt=request.text,
            reply=completion.text,
            error=completion.error,
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
            cost=self._channel.cost(completion),
            duration=completion.duration,
        )
        self._record.model_calls.append(call)
        return call

    def _note_loss(self, role: Role, reason: str) -> None:
        """One note for each role and reason, however many calls were lost."""

        def note() -> Note:
            lost = count(self._losses[role, reason], "request")
            text = f"{lost} for {_LOSSES[role]} got no answer from a model: {reason.rstrip('.')}."
            return Note(topic="model", text=text)

        if (earlier := note()) in self._record.not_checked:
            self._record.not_checked.remove(earlier)
        self._losses[role, reason] += 1
        self._record.not_checked.append(note())


def open_models(
    record: Record,
    *,
    redact: Redact = str,
    cache: Cache | None = None,
    say: Callable[[str], None] = lambda text: None,
    offline: bool = False,
    exchange: Path | None = None,
    model_tokens: int | None = None,
    model_dollars: float | None = None,
) -> Models | None:
    """A review's way to the models: None when none is configured, and with `offline`.

    Every prompt, reply and error passes through `redact` before it is sent, kept or traced.

    """
    if offline or not (server := Server(models=chosen_models()) if exchange else find_server()):
        return None
    budget = Budget(model_tokens, model_dollars if server.has_known_prices else math.inf)

    def hide(text: str) -> str:
        return redact(hide_keys(text))

    if exchange:
        return Models(ExchangeChannel(server, budget, say, exchange, hide), record, hide)
    return Models(ApiChannel(server, budget, say, cache or Cache(), hide), record, hide)


def _answer(question: Question[T], completion: Completion) -> Answer[T]:
    if completion.error:
        return Answer(None, completion.model, completion.error)
    try:
        return Answer(parse_reply(completion.text, question.reply), completion.model)
    except ValueError as error:
        return Answer(None, completion.model, str(error))
