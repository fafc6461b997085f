"""The stream protocol, without sockets or clocks. docs/service.md describes it.

`requests` and `replies` are the messages, `wire` turns them into frames, and `session` is the
state machine that answers requests with replies.
"""
