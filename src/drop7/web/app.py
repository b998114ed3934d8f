"""The routes of the HTTP API. Each translates a request into library calls."""

import mimetypes
from collections.abc import AsyncIterable
from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from drop7.analysis.review import Review, review
from drop7.errors import Drop7Error, OperationCancelledError
from drop7.formats.games import SavedGame
from drop7.game import STANDARD_RULES, Position
from drop7.parallel.cancellation import CancellationToken
from drop7.web import games, policies, schemas
from drop7.web.middleware import OriginCheckMiddleware, make_error_response
from drop7.web.search_executor import ProgressCallback, SearchExecutor

MAX_BODY_BYTES = 32 * 2**20  # a replay takes about 400 bytes per move


def _load_saved_game(body: schemas.GameRequest) -> SavedGame:
    saved_game, _ = games.load_game(body)
    return saved_game


# A streaming route sends its status before it runs, so a dependency rejects an invalid file.
type _RequestedGame = Annotated[SavedGame, Depends(_load_saved_game)]


def create_app(executor: SearchExecutor, thread_count: int = 1) -> FastAPI:
    """Create the application. Searches run on `executor`, with `thread_count` threads each."""
    # FastAPI's documentation pages load scripts from the network; /openapi.json does not.
    app = FastAPI(title="drop7", docs_url=None, redoc_url=None, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(OriginCheckMiddleware)
    _add_exception_handlers(app)

    @app.post("/api/new")
    def create_game(body: schemas.NewGameRequest) -> schemas.GameView:
        return games.create_game(body.seed)

    @app.post("/api/open")
    def open_game(body: schemas.GameRequest) -> schemas.GameView:
        return games.make_game_view(*games.load_game(body))

    @app.post("/api/move")
    def play_move(body: schemas.MoveRequest) -> schemas.MoveView:
        return games.play_move(body)

    @app.post("/api/position")
    def parse_position(body: schemas.PositionRequest) -> schemas.PositionView:
        position = Position.parse(body.text, disc=body.disc, moves_to_rise=body.moves_to_rise)
        STANDARD_RULES.check_position(position)
        return schemas.PositionView.model_validate(position, from_attributes=True)

    @app.get("/api/policies")
    def list_policies() -> list[schemas.PolicyView]:
        return list(policies.ALLOWED_POLICIES.values())

    @app.post("/api/analysis")
    async def analyze_position(
        body: schemas.AnalysisRequest, request: Request
    ) -> schemas.DecisionView:
        def run_search(token: CancellationToken) -> schemas.DecisionView:
            position = Position.parse(body.position)
            return policies.analyze_position(body.policy, position, thread_count, token)

        return await executor.run_task(request, run_search)

    @app.post("/api/review")
    async def stream_review(saved_game: _RequestedGame) -> AsyncIterable[schemas.StreamEvent]:
        def run_review(
            on_progress: ProgressCallback, token: CancellationToken
        ) -> schemas.ReviewView:
            def report_progress(done: int, total: int) -> None:
                on_progress(schemas.ReviewProgress(done=done, total=total))

            result = review(
                saved_game, threads=thread_count, progress=report_progress, cancellation=token
            )
            return _make_review_view(result)

        with executor.stream_task(run_review) as events:
            async for event in events:
                yield event

    @app.post("/api/rival")
    async def stream_champion_game(
        saved_game: _RequestedGame,
    ) -> AsyncIterable[schemas.StreamEvent]:
        def run_game(on_progress: ProgressCallback, token: CancellationToken) -> schemas.ScoreView:
            return policies.play_champion_game(saved_game, thread_count, on_progress, token)

        with executor.stream_task(run_game) as events:
            async for event in events:
                yield event

    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may map it differently
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _make_review_view(result: Review) -> schemas.ReviewView:
    fields = result.to_dict()
    for move_fields, move in zip(fields["moves"], result.moves, strict=True):
        move_fields |= {
            key: getattr(move.position, key) for key in schemas.PositionView.model_fields
        }
    units = {"unit": policies.CHAMPION_UNIT, "unit_name": policies.CHAMPION_UNIT_NAME}
    return schemas.ReviewView.model_validate(fields | units)


def _add_exception_handlers(app: FastAPI) -> None:
    @app.exception_handler(Drop7Error)
    def handle_input_error(_: Request, error: Drop7Error) -> JSONResponse:
        return make_error_response(400, str(error))

    @app.exception_handler(RequestValidationError)
    def handle_validation_error(_: Request, error: RequestValidationError) -> JSONResponse:
        first_error = error.errors()[0]
        return make_error_response(422, f"{first_error['loc'][-1]!r}: {first_error['msg']}")

    @app.exception_handler(OperationCancelledError)
    def handle_cancellation(_: Request, error: OperationCancelledError) -> JSONResponse:
        return make_error_response(503, "The server is stopping.")
