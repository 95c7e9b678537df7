"""A strict stand-in for Google's token endpoint and Calendar v3, after its discovery document of revision 20261030."""

import json
import re
import secrets
from base64 import urlsafe_b64encode
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from google.auth import jwt

from tests.fakes.hosted import Attendee, FakeHosted, Stored
from tests.fakes.loopback import pem
from tests.fakes.strict import (
    FLAG,
    NUMBER,
    TEXT,
    Rejected,
    check,
    instant,
    known,
    many,
    nullable,
    one_of,
    require,
    shape,
)

SCOPES = [f"https://www.googleapis.com/auth/calendar.{name}" for name in ("events", "freebusy")]
CLIENT = {"client_id": "1234.apps.googleusercontent.com", "client_secret": "fake-client-s3cr3t"}

_REPLIES = {"": "needsAction", "yes": "accepted", "maybe": "tentative", "no": "declined"}
_WHEN = shape(date=nullable(TEXT), dateTime=nullable(TEXT), timeZone=TEXT)
_PROPERTIES = {"type": "object", "additionalProperties": nullable(TEXT | {"maxLength": 1024})}
_ATTENDEE = shape(
    "email",
    email=TEXT | {"pattern": "^[^@ ]+@[^@ ]+$"},
    responseStatus={"enum": list(_REPLIES.values())},
    additionalGuests=NUMBER,
    **dict.fromkeys(["displayName", "comment", "id"], TEXT),
    **dict.fromkeys(["optional", "resource", "organizer", "self"], FLAG),
)
_EVENT = shape(
    id=TEXT | {"pattern": "^[a-v0-9]{5,1024}$"},
    status=one_of("confirmed tentative cancelled"),
    start=_WHEN,
    end=_WHEN,
    recurrence=many(TEXT | {"pattern": "^(RRULE|EXRULE|RDATE|EXDATE)"}),
    attendees=many(_ATTENDEE),
    extendedProperties=shape(private=_PROPERTIES, shared=_PROPERTIES),
    conferenceData=shape(
        createRequest=shape("requestId", requestId=TEXT, conferenceSolutionKey=shape(type=one_of("hangoutsMeet")))
    ),
    **dict.fromkeys(["summary", "description", "location"], TEXT),
)
_FREE_BUSY = shape("timeMin", "timeMax", timeMin=TEXT, timeMax=TEXT, items=many(shape("id", id=TEXT), maxItems=50))


@cache
def _key():
    return rsa.generate_private_key(65537, 2048)


class FakeGoogle(FakeHosted):
    """With `delegated`, Moim has a service account. Otherwise it has the ordinary account `account`."""

    PREFIX = "/calendar/v3/"

    def __init__(self, delegated=False):
        super().__init__()
        self.delegated, self.account = delegated, "moim@example.com"
        self.people.add(self.account)
        self.shares = {}  # by person, what colleagues may do if not "freeBusyReader": "none", "reader" or "writer"
        self.has_meet = True
        self._refresh_token, self._consents = "fake-refresh-s3cr3t", {}

    def settings(self, folder):
        if self.delegated:
            content = {"type": "service_account", "client_email": "moim@iam.example.com", "private_key": pem(_key())}
        else:
            content = {"type": "authorized_user", "refresh_token": self._refresh_token, **CLIENT}
        (path := folder / "google.json").write_text(
            json.dumps(content | {"token_uri": f"{self.origin}/token"}, indent=2)
        )
        return {"GOOGLE_CREDENTIALS": str(path), "GOOGLE_API_URL": f"{self.origin}/calendar/v3"}

    def client_file(self, folder):
        uris = {"auth_uri": f"{self.origin}/auth", "token_uri": f"{self.origin}/token"}
        (path := folder / "client.json").write_text(json.dumps({"installed": CLIENT | uris}, indent=2))
        return path

    def consent(self, url, scopes=SCOPES):
        """What a person does in the browser. Gives the URL to which Google then redirects."""
        asked = url.query
        assert (asked["code_challenge_method"], asked["access_type"]) == ("S256", "offline")
        assert asked["redirect_uri"].startswith("http://127.0.0.1:")
        assert asked["scope"].split() == SCOPES
        self._consents[code := secrets.token_hex()] = asked, scopes
        return f"{asked['redirect_uri']}?{urlencode({'state': asked['state'], 'code': code})}"

    def _new_id(self):
        return secrets.token_hex(10)

    def _error(self, error):
        return {"error": {"code": error.status, "message": error.message, "errors": [{"reason": error.code}]}}

    def _failure(self, status):
        return Rejected(status, "rateLimitExceeded" if status in (403, 429) else "backendError")

    async def _sign_in(self, request):
        form, subject, more = await request.post(), self.account, {}
        refusal = "Token has been expired or revoked." if self.revoked else ""
        if "assertion" in form:
            public = _key().public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
            claims = jwt.decode(form["assertion"], public, audience="https://oauth2.googleapis.com/token")
            require(claims["scope"].split() == SCOPES, "the scopes are not those that were delegated")
            if (subject := claims.get("sub")) not in self.people - self._rooms:
                refusal = "Invalid email or User ID"
        elif "code" in form:
            asked, scopes = self._consents.pop(form["code"])
            challenge = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
            require((challenge, form["redirect_uri"]) == (asked["code_challenge"], asked["redirect_uri"]), "PKCE")
            more = {"refresh_token": self._refresh_token, "scope": " ".join(scopes)}
        elif not (CLIENT | {"refresh_token": self._refresh_token}).items() <= dict(form).items():
            refusal = "Bad Request"
        if refusal:
            return web.json_response({"error": "invalid_grant", "error_description": refusal}, status=400)
        return web.json_response(self._issue(subject) | more)

    def _role(self, subject, owner):
        if owner not in self.people:
            return "none"
        return "owner" if owner == subject else self.shares.get(owner, "freeBusyReader")

    def _route(self, request, subject, path, body):
        if (request.method, path) == ("POST", ["freeBusy"]):
            return self._free_busy(subject, body)
        require(path[0] == "calendars" and path[2] == "events", "no such method")
        owner, query = subject if path[1] == "primary" else path[1], request.query
        if (role := self._role(subject, owner)) == "none":
            raise Rejected(404, "notFound")
        if request.method != "GET":
            known(query, "sendUpdates" if request.method == "DELETE" else "sendUpdates conferenceDataVersion")
            if role not in ("owner", "writer"):
                raise Rejected(403, "requiredAccessLevel")
        match request.method, *path[3:]:
            case ("GET",):
                known(query, "timeMin timeMax singleEvents maxResults pageToken")
                require(query.get("singleEvents") == "true", "this stand-in lists only occurrences")
                found = self._between(owner, instant(query["timeMin"]), instant(query["timeMax"]))
                return self._page(found, owner, role, query)
            case ("POST",):
                check(body, _EVENT | {"required": ["start", "end"]})
                if body.get("id") in self._events:
                    raise Rejected(409, "duplicate")
                return self._store(Stored(body.get("id") or self._new_id(), owner), body, query)
        if not (event := self._find(owner, path[3])):
            raise Rejected(404, "notFound")
        return self._on_event(request, event, owner, role, path[4:], body)

    def _on_event(self, request, event, owner, role, path, body):
        if request.method == "GET":
            known(request.query, "showDeleted maxResults pageToken" if path == ["instances"] else "")
            found = event.occurrences(with_cancelled=request.query.get("showDeleted") == "true")
            return self._page(found, owner, role, request.query) if path else self._shown(event, owner, role)
        if request.headers.get("If-Match", f'"{event.version}"') != f'"{event.version}"':
            raise Rejected(412, "conditionNotMet")
        if event.organiser != owner:
            raise Rejected(403, "forbiddenForNonOrganizer")
        if request.method == "PATCH":
            check(body, _EVENT)
            return self._store(event, body, request.query)
        require(request.method == "DELETE", "no such method")
        if event.cancelled:
            raise Rejected(410, "deleted")
        self._write(event, {"cancelled": True}, request.query.get("sendUpdates") == "all")
        return None

    def _free_busy(self, subject, body):
        check(body, _FREE_BUSY)
        start, end = instant(body["timeMin"]), instant(body["timeMax"])
        require(0 < end - start <= 90 * 86400, "timeRangeTooLong")

        def calendar(owner):
            if self._role(subject, owner := subject if owner == "primary" else owner) == "none":
                return {"errors": [{"domain": "global", "reason": "notFound"}], "busy": []}
            times = ((max(one.start, start), min(one.end, end)) for one in self._busy(owner, start, end))
            return {"busy": [{"start": _utc(begins), "end": _utc(ends)} for begins, ends in times]}

        return {"kind": "calendar#freeBusy", "calendars": {one["id"]: calendar(one["id"]) for one in body["items"]}}

    def _page(self, found, owner, role, query):
        first = int(query.get("pageToken", 0))
        last = first + min(int(query.get("maxResults", 250)), self.page_size)
        more = {"nextPageToken": str(last)} if last < len(found) else {}
        return {"accessRole": role, "items": [self._shown(one, owner, role) for one in found[first:last]], **more}

    def _store(self, event, body, query):
        names = {"summary": "title", "description": "notes", "location": "location"}
        fields = {names[name]: body[name] for name in names if name in body}
        if "status" in body:
            fields["cancelled"] = body["status"] == "cancelled"
        if "recurrence" in body:
            fields["rule"] = next(iter(body["recurrence"]), "").removeprefix("RRULE:")
        if "start" in body:
            fields |= _times(event, body, fields.get("rule", event.rule))
        if "attendees" in body:
            fields["guests"] = {one["email"]: _attendee(one) for one in body["attendees"]}
        if "extendedProperties" in body:
            merged = event.hidden | body["extendedProperties"].get("private", {})
            fields["hidden"] = {name: value for name, value in merged.items() if value is not None}
        if "conferenceData" in body and query.get("conferenceDataVersion") == "1":
            if not self.has_meet:
                raise Rejected(400, "invalid", "Invalid conference type value.", expected=True)
            fields |= {"video": f"https://meet.google.com/{secrets.token_hex(5)}", "video_in": self.video_pending}
        return self._shown(self._write(event, fields, query.get("sendUpdates") == "all"), event.organiser, "owner")

    def _shown(self, event, owner, role):
        def when(at):
            local = event.local(at)
            return {"date": f"{local:%F}"} if event.all_day else {"dateTime": local.isoformat(), "timeZone": event.zone}

        body = {"id": event.id, "etag": f'"{event.version}"', "status": "cancelled" if event.cancelled else "confirmed"}
        if event.original is not None:
            body |= {"recurringEventId": event.id.partition("_")[0], "originalStartTime": when(event.original)}
            if event.cancelled:
                return body
        body |= {"start": when(event.start), "end": when(event.end)}
        if role == "freeBusyReader":
            return body
        attendees = [
            _filled(
                email=address,
                displayName=one.name,
                optional=one.optional,
                resource=one.is_room,
                responseStatus=_REPLIES[one.reply],
                organizer=address == event.organiser,
                self=address == owner,
            )
            for address, one in event.guests.items()
        ]
        return body | _filled(
            summary=event.title,
            description=event.notes,
            location=event.location,
            transparency=event.free and "transparent",
            recurrence=event.rule and ["RRULE:" + ";".join(sorted(event.rule.split(";"), reverse=True))],
            organizer=_filled(email=event.organiser, self=event.organiser == owner),
            attendees=attendees,
            extendedProperties=event.hidden and owner == event.organiser and {"private": event.hidden},
            conferenceData=event.video and _conference(self._video(event)),
        )


def _conference(link):
    points = [{"entryPointType": "phone", "uri": "tel:+1-555-0100"}, {"entryPointType": "video", "uri": link}]
    status = {"statusCode": "success" if link else "pending"}
    return _filled(createRequest={"status": status}, entryPoints=link and points)


def _times(event, body, rule):
    edges = [_filled(**body[edge]) for edge in ("start", "end")]
    all_day, zone = "date" in edges[0], edges[0].get("timeZone", event.zone)
    for edge, sent in zip(edges, (body["start"], body["end"]), strict=True):
        require(("date" in edge) == all_day != ("dateTime" in edge), "a time has either a date or a dateTime")
        require(
            all_day == event.all_day or not event.end or len(sent) > len(edge), "a patch keeps the old kind of time"
        )
        require(all_day or not rule or "timeZone" in edge, "a series needs a timeZone")
    if all_day:
        require(all(re.fullmatch(r"\d{4}-\d\d-\d\d", edge["date"]) for edge in edges), "bad date")
        start, end = (datetime.fromisoformat(edge["date"]).replace(tzinfo=ZoneInfo(zone)).timestamp() for edge in edges)
    else:
        start, end = (instant(edge["dateTime"]) for edge in edges)
    require(start <= end, "timeRangeEmpty")
    return {"start": start, "end": end, "zone": zone, "all_day": all_day}


def _attendee(one):
    reply = next(reply for reply, status in _REPLIES.items() if status == one.get("responseStatus", "needsAction"))
    return Attendee(one.get("displayName", ""), one.get("optional", False), one.get("resource", False), reply)


def _filled(**fields):
    """Google leaves out what is empty or false."""
    return {name: value for name, value in fields.items() if value}


def _utc(at):
    return f"{datetime.fromtimestamp(at, UTC):%FT%TZ}"
