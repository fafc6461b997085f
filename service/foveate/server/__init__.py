"""The HTTP and WebSocket service. `app.py` puts it together."""
