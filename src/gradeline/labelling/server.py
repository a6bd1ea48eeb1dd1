"""Serves the labelling page to this machine's browser, and to no other site that is open in it."""

import msgspec
from flask import Flask, Response, abort, request

from gradeline.common.errors import GradelineError
from gradeline.labelling.records import Change
from gradeline.labelling.rounds import Round
from gradeline.pages import render


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, mimetype="application/json")


def labelling_app(labelling: Round, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    # Refusing other names stops a site that points its own name at 127.0.0.1.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=1_000_000)

    @app.before_request
    def refuse_other_sites() -> None:
        if request.origin not in (None, f"http://{request.host}") or (request.method == "POST" and not request.is_json):
            abort(403)

    @app.after_request
    def lock_down(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = "frame-ancestors 'none'"  # the rest is in the page
        response.headers.update({"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin"})
        return response

    @app.errorhandler(GradelineError)
    def cannot_use_the_files(error: GradelineError) -> Response:
        return _json({"problem": str(error)}, 507)

    @app.errorhandler(msgspec.DecodeError)
    def unreadable(error: msgspec.DecodeError) -> Response:
        return _json({"problem": f"Not saved: {error}"}, 400)

    @app.get(f"/{token}/")
    def page() -> str:
        return render("label", state=msgspec.to_builtins(labelling.page()))

    @app.get(f"/{token}/text")
    def text() -> Response:
        return _json(labelling.page(request.args.get("id")))

    @app.get(f"/{token}/labels")
    def labels() -> Response:
        return _json({"texts": labelling.listing()})

    @app.post(f"/{token}/label")
    def label() -> Response:
        state = labelling.apply(msgspec.json.decode(request.data, type=Change))
        return _json(state, 409 if state.problem else 200)

    return app
