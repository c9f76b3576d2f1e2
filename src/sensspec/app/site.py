"""The app's addresses. All lie under a random key, which only its user has been told."""

import io
import secrets
from collections import OrderedDict
from collections.abc import Callable, Collection
from importlib import resources
from typing import Any, TypeVar

from flask import Flask, abort, redirect, render_template, request, send_file, url_for
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from sensspec.app import tasks
from sensspec.app.choices import (
    CELLS,
    MOST_CLASSES,
    OF_SEVERAL_TESTS,
    TYPED,
    ChoiceError,
    Choices,
    command_line,
)
from sensspec.app.forms import Field, Fix, Shown, fields_of, in_words_of_form
from sensspec.app.tasks import Message
from sensspec.app.uploads import MOST_BYTES, Uploads, name_of, without_digests
from sensspec.app.workers import CancelledError, WorkerError, Workers
from sensspec.commands.declarations import COMMANDS
from sensspec.commands.settings import FILE_OPTIONS, command_of, keywords_of, written_settings
from sensspec.errors import InputError
from sensspec.jobs.preview import Preview
from sensspec.options import OPTIONS, label_of
from sensspec.version import __version__

_T = TypeVar("_T")
_EXAMPLES = {
    "study.csv": "Four tests for appendicitis, in 320 made-up patients",
    "breast_cancer.csv": "Two models on 569 breast masses (Wolberg, Street and Mangasarian, UCI)",
}
_DOCUMENTS = {"docx": "Word", "xlsx": "Workbook", "html": "Page", "json": "JSON", "csv": "CSV"}
_IMAGES = "png", "svg", "pdf", "tiff"
_MOST_REMEMBERED = 16
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'"
_CRASH = (
    "The work stopped unexpectedly, perhaps for want of memory. The window in which you started "
    "sensspec may say more."
)


class Site:
    """The web application of one run of the app, which answers only at these `hosts`."""

    def __init__(self, uploads: Uploads, workers: Workers, hosts: Collection[str]) -> None:
        self.key, self.ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._uploads, self._workers, self._hosts = uploads, workers, hosts
        self._remembered: OrderedDict[object, Any] = OrderedDict()
        self.application = flask = Flask(__name__, static_url_path=f"/{self.key}/static")
        flask.config.update(MAX_CONTENT_LENGTH=MOST_BYTES, MAX_FORM_MEMORY_SIZE=MOST_BYTES)
        flask.jinja_env.trim_blocks = flask.jinja_env.lstrip_blocks = True
        flask.jinja_env.globals.update(
            commands=COMMANDS, version=__version__, most_bytes=MOST_BYTES
        )
        flask.jinja_env.filters["file_name"] = name_of
        command = f"<any({', '.join(map(repr, COMMANDS))}):command>"
        routes: list[tuple[str, Callable[..., Any], str]] = [
            ("", self.start, "GET"),
            (f"ask/{command}", self.ask, "GET"),
            (f"answer/{command}", self.answer, "GET"),
            (f"page/{command}", self.page, "GET"),
            (f"download/{command}/<ending>", self.download, "GET"),
            ("data", self.data, "GET"),
            ("labels", self.labels, "GET"),
            ("file/<path:reference>", self.file, "GET"),
            ("upload", self.upload, "POST"),
        ]
        for rule, view, method in routes:
            flask.add_url_rule(f"/{self.key}/{rule}", view_func=view, methods=[method])
        flask.before_request(self._guard)
        flask.after_request(_with_headers)
        flask.register_error_handler(CancelledError, lambda _: ("Cancelled.", 499))
        flask.register_error_handler(HTTPException, _as_text)

    def _guard(self) -> Response | None:
        """Refuse a request from another site, for another host, or without the key."""
        host = request.headers.get("Host", "")
        if host not in self._hosts or request.headers.get("Origin") not in (None, f"http://{host}"):
            abort(403, "sensspec answers only its own pages, on this machine.")
        given = request.path.split("/")[1].encode()
        if self.ticket and secrets.compare_digest(given, self.ticket.encode()):
            self.ticket = ""  # other users can see a browser's arguments, so those work only once
            return redirect(url_for("start"))
        if not secrets.compare_digest(given, self.key.encode()):
            abort(403, "Open the whole address that sensspec printed when it last started.")
        return None

    def _choices(self) -> Choices:
        return Choices(request.args.to_dict(flat=False), self._uploads)

    def _run(self, task: Callable[..., _T | Message], *given: Any) -> _T | Message:
        """Run a task until the browser stops waiting. Recent outcomes are remembered."""
        key = repr((task.__name__, given))
        if (found := self._remembered.get(key)) is None:
            is_abandoned = request.environ.get("waitress.client_disconnected", bool)
            try:
                found = self._workers.run(is_abandoned, task, *given)
            except WorkerError:
                return Message(_CRASH, {})
        if task is not tasks.download:
            self._remembered.pop(key, None)
            self._remembered[key] = found
            while len(self._remembered) > _MOST_REMEMBERED:
                self._remembered.popitem(last=False)
        outcome: _T | Message = found
        return outcome

    def _previews(self, choices: Choices) -> tuple[dict[str, Preview], Shown | None]:
        """Return the first rows of the data and of the file of true results, or what is wrong."""
        found, reading = dict[str, Preview](), (choices.one("sheet"), choices.one("encoding"))
        try:
            for reference in (*choices.files()[:1], *choices.files("truth_data")):
                outcome = self._run(tasks.first_rows, reference, *reading)
                if isinstance(outcome, Message):
                    return found, in_words_of_form(outcome, "report", choices)
                found[reference] = outcome
        except ChoiceError as error:
            return found, Shown(error.name, str(error))
        return found, None

    def start(self) -> str:
        return self.ask("report")

    def ask(self, command: str) -> str:
        choices = self._choices()
        source = choices.source(command)
        previews, fault = self._previews(choices) if source and choices["file"] else ({}, None)
        main, more = fields_of(command, choices, list(previews.values()))
        tables = choices.tables(command)
        present = [each for each in request.args.getlist("present") if each in self._uploads]
        typed = {"counts": [*CELLS, "test_name"], "classes": ["cell", "class_name", "classes"]}
        shown = [*choices.options(command), *typed.get(source, [source] * (source in TYPED))]
        return render_template(
            "ask.html",
            command=command,
            choices=choices,
            source=source,
            takes=keywords_of(command),
            main=main,
            more=more,
            carried=choices.apart_from(shown),
            cells=CELLS,
            tables=tables,
            tables_shown=len(tables) if command in OF_SEVERAL_TESTS else 1,
            most_classes=MOST_CLASSES,
            values={x: each.few_values(x) for each in previews.values() for x in each.columns},
            fault=fault,
            lacking=dict(x.partition(":")[::2] for x in request.args.getlist("lacking")),
            present=present,
            for_present=choices.applied_to(present),
            unused=list(map(label_of, choices.unused(command))) if source == "data" else [],
        )

    def answer(self, command: str) -> dict[str, Any]:
        """Return the markup of the answer, or of a message with the field that it belongs to."""
        choices = self._choices().changed()
        try:
            flags = choices.flags(command)
        except ChoiceError as error:
            is_hidden = error.name in OPTIONS and error.name not in choices.options(command)
            without = Fix("Leave it out", {error.name: []})
            shown = Shown(error.name, str(error), [without] * is_hidden)
        else:
            found = self._run(tasks.answer, command, flags)
            if not isinstance(found, Message):
                markup = render_template(
                    "answer.html",
                    command=command,
                    choices=choices,
                    line=command_line(command, flags),
                    files=[
                        x for n in FILE_OPTIONS for x in _texts(flags.get(n)) if x in self._uploads
                    ],
                    figures=found.figures,
                    advice=[in_words_of_form(each, command, choices) for each in found.advice],
                    documents=_DOCUMENTS,
                    images=_IMAGES,
                )
                return {"answer": markup}
            shown = in_words_of_form(found, command, choices)
        return {
            "field": shown.name,
            "fault": render_template("fault.html", fault=shown, command=command),
        }

    def _outcome(self, task: Callable[..., _T | Message], command: str, *more: Any) -> _T:
        try:
            found = self._run(task, command, self._choices().flags(command), *more)
        except ChoiceError as error:
            abort(400, str(error))
        if isinstance(found, Message):
            abort(400, found.text)
        return found

    def page(self, command: str) -> Response:
        """Return the result's page, which has its own policy on what it may load."""
        response = Response(self._outcome(tasks.answer, command).page, mimetype="text/html")
        response.headers["Content-Security-Policy"] = "frame-ancestors 'self'"
        return response

    def download(self, command: str, ending: str) -> Response:
        if ending not in (*_DOCUMENTS, *_IMAGES, "toml"):
            abort(404)
        figure = request.args.get("figure") if ending in _IMAGES else None
        content = self._outcome(tasks.download, command, ending, figure)
        name = "settings" if ending == "toml" else "-".join(filter(None, [command, figure]))
        return send_file(io.BytesIO(content), as_attachment=True, download_name=f"{name}.{ending}")

    def data(self) -> str:
        choices = self._choices()
        previews, fault = self._previews(choices)
        if kinds := [each.kind for each in previews.values()]:
            choices = choices.changed(source=kinds[:1])
        kind, reading = choices.one("source"), self._reading(choices) if choices["file"] else []
        return render_template(
            "data.html",
            choices=choices,
            previews=previews,
            fault=fault,
            examples=_EXAMPLES,
            earlier=[
                x for x in self._uploads if x not in choices["file"] and not x.endswith(".toml")
            ],
            questions=[
                x for x in COMMANDS if kind in keywords_of(x) or (kind, x) == ("counts", "pool")
            ],
            reading=reading,
            carried=choices.apart_from(each.name for each in reading),
        )

    def _reading(self, choices: Choices) -> list[Field]:
        """Return the field that a chosen file may need: its sheet, or its encoding."""
        main, more = fields_of("report", choices.changed(source=["data"]), [])
        fields = {x.name: x for own in (main, *more.values()) for x in own}
        sheets = self._sheets(choices)
        sheet = fields["sheet"]._replace(kind="list", entries={each: each for each in sheets})
        return [sheet] if sheets[1:] else [] if sheets else [fields["encoding"]]

    def _sheets(self, choices: Choices) -> list[str]:
        first = choices.one("file") or ""
        found = self._run(tasks.sheets, first) if first in self._uploads else []
        return [] if isinstance(found, Message) else found

    def labels(self) -> list[str]:
        """Return the labels of the columns that are chosen as the truth and the prediction."""
        choices, found = self._choices(), list[str]()
        reading = choices.one("sheet"), choices.one("encoding")
        for column in (*choices["truth"][:1], *choices["prediction"]):
            for reference, preview in self._previews(choices)[0].items():
                if column in preview.columns:
                    own = self._run(tasks.labels, reference, column, *reading)
                    found += [] if isinstance(own, Message) else own
        return list(dict.fromkeys(found))

    def file(self, reference: str) -> Response:
        if reference not in self._uploads:
            abort(404)
        return send_file(self._uploads.folder / reference, "application/octet-stream", True)

    def upload(self) -> dict[str, str]:
        """Store files for one field, and return the address to go on at, or else a message."""
        choices, field, references = self._choices(), request.form.get("field"), []
        if (example := request.form.get("example", "")) in _EXAMPLES:
            with (resources.files(__package__) / "examples" / example).open("rb") as file:
                references.append(self._uploads.add(example, file))
        for each in request.files.getlist("upload"):
            references.append(self._uploads.add(each.filename or "", each.stream))
        command = request.form.get("command", "")
        if not references or field not in ("file", "settings", *FILE_OPTIONS):
            abort(400, "Choose a file.")
        if field == "settings" or references[0].lower().endswith(".toml"):
            return self._open_settings(references[0], choices, command)
        if field == "file" and "for_settings" not in request.form:
            return {"address": f"{url_for('data')}?{choices.with_files(references).query}"}
        place = url_for("ask", command=command) if command in COMMANDS else url_for("data")
        own = references if field == "file" else references[:1]
        return {"address": f"{place}?{choices.changed(**{str(field): own}).query}"}

    def _open_settings(self, reference: str, choices: Choices, command: str) -> dict[str, str]:
        path, present = str(self._uploads.folder / reference), choices["file"]
        try:
            command = command_of(path) or (command if command in COMMANDS else "report")
            choices, lacking = choices.with_settings(written_settings(path, command))
        except InputError as error:
            text = without_digests(str(error).replace(path, reference))
            return {"fault": render_template("fault.html", fault=Shown(None, text))}
        named = [f"{field}:{names}" for field, names in lacking.items()]
        address = url_for(
            "ask", command=command, lacking=named, present=present * ("file" in lacking)
        )
        return {"address": f"{address}{'&' if lacking else '?'}{choices.query}"}


def _texts(value: object) -> list[str]:
    return value if isinstance(value, list) else []


def _as_text(error: HTTPException) -> Response:
    return Response(str(error.description), error.code, mimetype="text/plain")


def _with_headers(response: Response) -> Response:
    response.headers.setdefault("Content-Security-Policy", f"{_POLICY}; frame-ancestors 'none'")
    response.headers["Cache-Control"] = "no-store"  # or the browser keeps patients' data on disk
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response
