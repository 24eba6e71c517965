"""Language models behind one small interface, live or replayed from a cassette."""

from codegenie.llm.cassette import NotRecorded, Recorder, Replay
from codegenie.llm.model import Message, Model, ModelError, Reply, Request
from codegenie.llm.providers import open_model

__all__ = [
    "Message",
    "Model",
    "ModelError",
    "NotRecorded",
    "Recorder",
    "Replay",
    "Reply",
    "Request",
    "open_model",
]
