"""Serves the labelling page to this machine's browser, and to no other site that is open in it."""

import secrets

from flask import Flask, Response, abort, jsonify, request
from msgspec import to_builtins

from gradeline.common.errors import GradelineError
from gradeline.labelling.session import Labelling
from gradeline.pages import render


def labelling_app(labelling: Labelling, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    # Refusing other names stops a site that points its own name at 127.0.0.1.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=1_000_000)
    nonce = secrets.token_urlsafe(16)

    @app.before_request
    def refuse_other_sites() -> None:
        if request.origin not in (None, f"http://{request.host}") or (request.method == "POST" and not request.is_json):
            abort(403)

    @app.after_request
    def lock_down(response: Response) -> Response:
        policy = f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'"
        response.headers["Content-Security-Policy"] = f"{policy}; img-src data:; frame-ancestors 'none'"
        response.headers.update({"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin"})
        return response

    @app.errorhandler(GradelineError)
    def could_not_save(error: GradelineError) -> tuple[Response, int]:
        return jsonify(to_builtins(labelling.state(str(error)))), 507

    def answer(done: bool, problem: str) -> tuple[Response, int]:
        return jsonify(to_builtins(labelling.state("" if done else problem))), 200 if done else 409

    @app.get(f"/{token}/")
    def page() -> str:
        return render("label.html", nonce=nonce, state=to_builtins(labelling.state()))

    @app.post(f"/{token}/label")
    def label() -> tuple[Response, int]:
        sent = request.json if isinstance(request.json, dict) else {}
        saved = labelling.give(*(sent.get(key) for key in ("done", "criterion", "level", "note")))
        return answer(saved, "Not saved: another tab had moved on. This is the text that is due.")

    @app.post(f"/{token}/undo")
    def undo() -> tuple[Response, int]:
        return answer(labelling.undo(), "Nothing to undo.")

    return app
