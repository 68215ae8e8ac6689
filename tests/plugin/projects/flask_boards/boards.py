"""Boards and their cards: Flask on SQLite, with a hand-written spec."""

import secrets
import sqlite3

from flask import Blueprint, Flask, abort, current_app, g, request, send_file
from werkzeug.exceptions import HTTPException
from werkzeug.security import check_password_hash, generate_password_hash

TABLES = """
PRAGMA foreign_keys = ON;
CREATE TABLE IF NOT EXISTS users (id INTEGER PRIMARY KEY AUTOINCREMENT, name UNIQUE, password_hash, token);
CREATE TABLE IF NOT EXISTS boards (id INTEGER PRIMARY KEY AUTOINCREMENT, owner_id REFERENCES users, title);
CREATE TABLE IF NOT EXISTS cards (
    id INTEGER PRIMARY KEY AUTOINCREMENT, board_id REFERENCES boards ON DELETE CASCADE, text
);
"""
api = Blueprint("api", __name__)


def create_app(database=":memory:"):
    app = Flask(__name__)
    app.extensions["db"] = db = sqlite3.connect(database, isolation_level=None, check_same_thread=False)
    db.row_factory = sqlite3.Row
    db.executescript(TABLES)
    app.register_blueprint(api)
    app.register_error_handler(HTTPException, lambda error: ({"error": error.name}, error.code))
    return app


def rows(query, *values):
    return [dict(row) for row in current_app.extensions["db"].execute(query, values)]


def one(query, *values, missing=404):
    return next(iter(rows(query, *values)), None) or abort(missing)


def text(name):
    value = request.json.get(name) if isinstance(request.json, dict) else None
    return value if isinstance(value, str) and 1 <= len(value) <= 100 else abort(400)


@api.before_request
def authenticate():
    if request.endpoint not in ("api.spec", "api.sign_up", "api.log_in"):
        token = request.authorization and request.authorization.token
        g.user = one("SELECT id, name FROM users WHERE token = ?", token, missing=401)
        if "board_id" in request.view_args:
            query = "SELECT id, title FROM boards WHERE id = ? AND owner_id = ?"
            g.board = one(query, str(request.view_args["board_id"]), g.user["id"])


@api.get("/openapi.yaml")
def spec():
    return send_file("openapi.yaml")


@api.post("/users")
def sign_up():
    values = text("name"), generate_password_hash(text("password"), "pbkdf2:sha256:1"), secrets.token_hex()
    return one("INSERT OR IGNORE INTO users VALUES (NULL, ?, ?, ?) RETURNING id, name", *values, missing=409), 201


@api.post("/login")
def log_in():
    name, password = text("name"), text("password")
    user = one("SELECT * FROM users WHERE name = ?", name, missing=401)
    return {"token": user["token"]} if check_password_hash(user["password_hash"], password) else abort(401)


@api.get("/users/me")
def read_me():
    return g.user


@api.post("/boards")
def create_board():
    return one("INSERT INTO boards VALUES (NULL, ?, ?) RETURNING id, title", g.user["id"], text("title")), 201


@api.get("/boards")
def list_boards():
    return rows("SELECT id, title FROM boards WHERE owner_id = ? ORDER BY id", g.user["id"])


@api.get("/boards/<int:board_id>")
def read_board(board_id):
    return g.board


@api.put("/boards/<int:board_id>")
def update_board(board_id):
    return one("UPDATE boards SET title = ? WHERE id = ? RETURNING id, title", text("title"), board_id)


@api.delete("/boards/<int:board_id>")
def delete_board(board_id):
    rows("DELETE FROM boards WHERE id = ?", board_id)
    return "", 204


@api.post("/boards/<int:board_id>/cards")
def create_card(board_id):
    return one("INSERT INTO cards VALUES (NULL, ?, ?) RETURNING *", board_id, text("text")), 201


@api.get("/boards/<int:board_id>/cards")
def list_cards(board_id):
    return rows("SELECT * FROM cards WHERE board_id = ? ORDER BY id", board_id)


@api.get("/boards/<int:board_id>/cards/<int:card_id>")
def read_card(board_id, card_id):
    return one("SELECT * FROM cards WHERE board_id = ? AND id = ?", board_id, str(card_id))


@api.delete("/boards/<int:board_id>/cards/<int:card_id>")
def delete_card(board_id, card_id):
    one("DELETE FROM cards WHERE board_id = ? AND id = ? RETURNING id", board_id, str(card_id))
    return "", 204
