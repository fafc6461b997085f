"""Driving a session with no server."""

from foveate.protocol import replies, requests, wire
from foveate.protocol.session import Session, State


def ask(session, request):
    """All the replies to one request, each as it would cross the wire."""
    answers = session.receive(requests.decode(wire.encode(request)))
    while session.state is State.RUNNING:
        answers += session.step()
    return [replies.decode(wire.encode(answer)) for answer in answers]


def opened(request):
    session = Session()
    ask(session, request)
    return session
