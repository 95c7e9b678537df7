"""`moim calendar login`: Google's consent for one ordinary account, with a loopback redirect and PKCE."""

import json
import os
import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import click

from bots.cli.private_files import replacing


@click.group()
def calendar() -> None:
    """Connect a calendar service."""


@calendar.command()
@click.argument("client_secret_file", type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="moim-google.json",
    show_default=True,
    help="Where to write the credentials.",
)
def login(client_secret_file: Path, out: Path) -> None:
    """Sign in to Google as the account that Moim will use.

    CLIENT_SECRET_FILE is the JSON file of an OAuth client of the type "Desktop app".
    """
    flow = _flow(client_secret_file)
    with replacing(out) as draft, _redirects() as (address, arrivals):  # so that a bad path wastes no sign-in
        flow.redirect_uri = address
        url, state = flow.authorization_url(access_type="offline", prompt="consent")
        click.echo(f"Open this address, and sign in as the account that Moim will use:\n\n{url}\n")
        click.echo("If the browser is on another machine, it ends on a page that cannot load.")
        click.echo("Paste the address of that page here.")
        while (answer := dict(parse_qsl(urlsplit(arrivals.get()).query))).get("state") != state:
            click.echo("That address is not from this sign-in. Paste all of the browser's last address.", err=True)
        if "code" not in answer:
            raise click.ClickException(f"Google gave no consent: {answer.get('error', 'no code')!r}.")
        draft.write_text(json.dumps(_grant(flow, answer["code"]), indent=2))
    click.echo(f"Done. Set GOOGLE_CREDENTIALS={out.resolve()}")


def _flow(path: Path) -> Any:
    from storage.extras import missing_extra

    if missing := missing_extra("google_auth_oauthlib", "google"):
        raise click.ClickException(f"Signing in to Google {missing}.")
    from google_auth_oauthlib.flow import Flow

    from agent.calendars.google_access import SCOPES, read_json, require

    try:
        client = read_json(path).get("installed")
        if not isinstance(client, dict):
            raise ValueError("is not a desktop client's file")
        require(client, "client_id", "client_secret", "auth_uri", "token_uri")
    except ValueError as error:
        fix = 'In the Google Cloud console, make an OAuth client of the type "Desktop app" and download its JSON.'
        raise click.ClickException(f"{path} {error}. {fix}") from None
    return Flow.from_client_config({"installed": client}, SCOPES, autogenerate_code_verifier=True)


def _grant(flow: Any, code: str) -> dict[str, str]:
    from oauthlib.oauth2 import OAuth2Error  # type: ignore[import-untyped]

    try:
        token = flow.fetch_token(code=code, timeout=30)
    except Warning as changed:  # how oauthlib says that other scopes were granted than were asked for
        if not set(flow.oauth2session.scope) <= set(getattr(changed, "new_scope", ())):
            raise click.ClickException("A permission was left out. Run this again, and tick every box.") from None
        token = getattr(changed, "token", {})
    except OAuth2Error as error:
        raise click.ClickException(f"Google refused the sign-in ({error.error}). Run this again.") from None
    except OSError as error:
        raise click.ClickException(f"Google could not be reached ({type(error).__name__}).") from None
    if not token.get("refresh_token"):
        raise click.ClickException("Google gave no lasting grant. Run this again.")
    client = {name: flow.client_config[name] for name in ("client_id", "client_secret", "token_uri")}
    return {"type": "authorized_user", "refresh_token": token["refresh_token"], **client}


@contextmanager
def _redirects() -> Iterator[tuple[str, "queue.Queue[str]"]]:
    """The address to redirect to, and each URL that arrives there or is pasted."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    arrivals: queue.Queue[str] = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can close this page and return to the terminal.")
            if "state=" in self.path:  # and not the browser's request for an icon
                arrivals.put(self.path)

        def log_message(self, *_: object) -> None:
            """The default would print the code."""

    def read_pasted() -> None:
        # Unbuffered, because Python aborts at exit if a thread is still waiting inside sys.stdin.
        for line in os.fdopen(sys.stdin.fileno(), "rb", buffering=0, closefd=False):
            if text := line.decode(errors="replace").strip(" \t\r\n\"'<>"):
                arrivals.put(f"?{text.partition('?')[2]}")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        threading.Thread(target=read_pasted, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", arrivals
        finally:
            server.shutdown()
