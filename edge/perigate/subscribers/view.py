"""The operator's page. It listens on loopback only, and everything but the empty page needs the token."""

import secrets
import threading
from collections.abc import Callable
from typing import Any

import msgspec
from flask import Flask, Response, abort, jsonify, request
from waitress.server import create_server

from perigate.core.errors import PerigateError, SetupError
from perigate.protocol.client import Control
from perigate.protocol.endpoints import TOPICS
from perigate.protocol.requests import LARGEST_REQUEST, Command, Reply
from perigate.protocol.subscriber import Subscriber
from perigate.subscribers.page_state import PageState

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(page_state: PageState, send: Callable[[Command], Reply], token: str) -> Flask:
    app = Flask(__name__, static_folder="page", static_url_path="")

    @app.before_request
    def require_token() -> None:
        offered = request.headers.get("Authorization", "").encode(errors="replace")
        if request.endpoint not in ("static", "page") and not secrets.compare_digest(
            offered, f"Bearer {token}".encode()
        ):
            abort(401)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/state")
    def state() -> Response:
        return jsonify(page_state.snapshot())

    @app.post("/api/control")
    def control() -> Response:
        try:
            reply = send(msgspec.json.decode(request.get_data(), type=Command))
        except (PerigateError, msgspec.MsgspecError, ValueError) as error:
            reply = Reply(error=str(error))
        return Response(msgspec.json.encode(reply), 400 if reply.error else 200, mimetype="application/json")

    return app


def serve(endpoint: str, key: str | None, port: int, announce: Callable[[str], None]) -> None:
    """Runs until interrupted. The token is in the URL's fragment, which a browser sends to nobody."""
    page_state, token = PageState(), secrets.token_urlsafe(24)
    with Subscriber(endpoint, list(TOPICS), key) as subscriber, Control(endpoint, key) as control:
        try:
            server: Any = create_server(
                create_app(page_state, control.send, token),
                host="127.0.0.1",
                port=port,
                max_request_body_size=LARGEST_REQUEST,
            )
        except OSError as error:
            raise SetupError(f"cannot listen on port {port}: {error.strerror}") from error
        threading.Thread(target=server.run, name="page", daemon=True).start()
        announce(f"http://127.0.0.1:{server.effective_port}/#{token}")
        for event in subscriber:
            page_state.note(event)
