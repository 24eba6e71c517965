"""A model at OpenAI or a compatible server, through whichever of the two APIs serves it."""

import openai

from codegenie.llm.endpoint import Endpoint, NotServed
from codegenie.llm.model import Reply, Request, T
from codegenie.llm.openai_chat import ChatApi
from codegenie.llm.openai_responses import ResponsesApi


class OpenAIModel:
    """Chat Completions comes first, since every compatible server has it."""

    def __init__(self, endpoint: Endpoint, key: str) -> None:
        self.name = endpoint.name
        client = openai.OpenAI(api_key=key, **endpoint.client_options(openai))
        self._chat = ChatApi(endpoint, client)
        self._responses = ResponsesApi(endpoint, client)
        self._needs_responses = False

    def ask(self, request: Request[T]) -> Reply[T]:
        if self._needs_responses:
            return self._responses.ask(request)
        try:
            return self._chat.ask(request)
        except NotServed as first:
            try:
                reply = self._responses.ask(request)
            except NotServed:
                raise first from None  # the second may say only that there is no such API
        self._needs_responses = True
        return reply
