"""Commands, clicks, forms and the Home tab, answered privately and acknowledged within Slack's three seconds."""

import asyncio
import json
import secrets
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import structlog
from slack_bolt.async_app import AsyncAck

from agent.chat.cards import Button, Card, Content, File, Form, Rejection
from agent.chat.events import Click, Event, Invocation, Place, Quote, Submission
from agent.chat.platform import Desk
from agent.errors import Temporary
from bots.slack import render
from bots.slack.api import Api, Json, Refused
from bots.slack.directory import Directory
from bots.slack.incoming import is_direct, neutral_text, to_quote
from bots.slack.recent import Recent

ACK_SECONDS = 2.0
LATE_FORM_SECONDS = 1800
IN_THREAD = "thread:"  # starts a block id

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Asker:
    """Someone who acted, and the ways back to them."""

    person: str
    channel: str
    thread: str
    response_url: str
    trigger: str = ""

    @property
    def is_on_home_tab(self) -> bool:
        """Which is no conversation: it has no channel, and nothing can be said there but by showing it anew."""
        return not self.channel


class Interactions:
    def __init__(self, api: Api, directory: Directory, desk: Desk) -> None:
        self._api = api
        self._directory = directory
        self._desk = desk
        self._late_forms: Recent[Form] = Recent(LATE_FORM_SECONDS)
        self._tasks: set[asyncio.Task[Any]] = set()

    async def on_command(self, ack: AsyncAck, body: Json) -> None:
        asker = Asker(body["user_id"], body["channel_id"], "", body["response_url"], body["trigger_id"])
        await _finish_or_leave(self._spawn(self._invoke(asker, body["command"], body.get("text", ""))))
        await ack()

    async def on_shortcut(self, ack: AsyncAck, body: Json) -> None:
        message, (root, name) = body["message"], body["callback_id"].split()
        thread = message.get("thread_ts", "")
        asker = Asker(body["user"]["id"], body["channel"]["id"], thread, body["response_url"], body["trigger_id"])
        await _finish_or_leave(self._spawn(self._invoke(asker, root, name, to_quote(message, self._api))))
        await ack()

    def on_home_opened(self, person: str) -> None:
        self._spawn(self._show_home(Place(self._api.workspace, person=person)))

    async def on_click(self, ack: AsyncAck, body: Json, action: Json) -> None:
        if action["action_id"].startswith("link-"):  # the browser opens it
            await ack()
            return
        container = body["container"]
        thread = container.get("thread_ts") or body.get("message", {}).get("thread_ts", "")
        if action["block_id"].startswith(IN_THREAD):
            thread = action["block_id"].removeprefix(IN_THREAD)
        channel, response_url = container.get("channel_id", ""), body.get("response_url", "")
        asker = Asker(body["user"]["id"], channel, thread, response_url, body["trigger_id"])
        await _finish_or_leave(self._spawn(self._click(asker, action, container.get("is_ephemeral", False))))
        await ack()

    async def on_submission(self, ack: AsyncAck, body: Json, view: Json) -> None:
        form, place, response_url = json.loads(view["private_metadata"])
        values = {name: _value(inputs["value"]) for name, inputs in view["state"]["values"].items()}
        submission = Submission(place=Place(*place), author=body["user"]["id"], form=form, values=values)
        asker = Asker(submission.author, submission.place.channel, submission.place.thread, response_url)
        problems: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        await _finish_or_leave(self._spawn(self._submit(asker, submission, problems)))
        if problems.cancel():  # from here on, the form is closed
            await ack()
        else:
            await ack(response_action="errors", errors=problems.result())

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _invoke(self, asker: Asker, command: str, text: str, about: Quote | None = None) -> None:
        place, root = await self._place(asker), command.removeprefix("/")
        text = neutral_text(text).strip()
        invocation = Invocation(place=place, author=asker.person, root=root, text=text, about=about)
        await self._reply(asker, place, await self._desk.invoke(invocation))

    async def _click(self, asker: Asker, action: Json, ephemeral: bool) -> None:
        place = await self._place(asker, moim_is_there=not ephemeral)
        if action["type"] == "button":
            click = Click(place=place, author=asker.person, control=action["value"])
        else:
            picked = (action.get("selected_option") or {}).get("value", "")
            click = Click(place=place, author=asker.person, control=action["action_id"], value=picked)
        await self._reply(asker, place, self._late_forms.get(click.control) or await self._desk.click(click))

    async def _submit(self, asker: Asker, submission: Submission, problems: asyncio.Future[Json]) -> None:
        reply = await self._desk.submit(submission)
        if not isinstance(reply, Rejection):
            await self._reply(asker, submission.place, reply)
        elif problems.cancelled() or reply.input_name not in submission.values:
            await self._reply(asker, submission.place, reply.card)
        else:
            problems.set_result({reply.input_name: reply.problem})

    async def _place(self, asker: Asker, moim_is_there: bool = False) -> Place:
        """A command can also be typed in a DM between two people, which is no DM of Moim's."""
        if asker.is_on_home_tab:
            return Place(self._api.workspace, person=asker.person)
        person = ""
        with suppress(Refused):
            if is_direct(asker.channel) and (moim_is_there or await self._directory.dm(asker.person) == asker.channel):
                person = asker.person
        is_group_dm = await self._directory.is_group_dm(asker.channel)
        return Place(self._api.workspace, asker.channel, asker.thread, person, is_group_dm=is_group_dm)

    async def _reply(self, asker: Asker, place: Place, reply: Content | Form | None) -> None:
        if isinstance(reply, Form):
            await self._open(asker, place, reply)
        elif isinstance(reply, File):
            await self._hand_over(asker, reply)
        elif asker.is_on_home_tab:
            await self._show_home(place, reply if isinstance(reply, Card) else None)
        elif reply is not None:
            await self._whisper(asker, render.message(reply))

    async def _show_home(self, dm: Place, reply: Card | None = None) -> None:
        cards = await self._desk.overview(Event(place=dm, author=dm.person), reply)
        await self._api.views_publish(user_id=dm.person, view=render.home(cards))

    async def _open(self, asker: Asker, place: Place, form: Form) -> None:
        where = [place.workspace, place.channel, place.thread, place.person, None, place.is_group_dm]
        origin = [form.id, where, asker.response_url]
        try:
            await self._api.views_open(trigger_id=asker.trigger, view=render.modal(form, json.dumps(origin)))
        except (Refused, Temporary) as failure:
            if isinstance(failure, Refused) and "trigger" not in failure.code:
                raise
            # A trigger lasts three seconds and one use. Pressing a button brings a new one.
            button = Button(f"late-form:{secrets.token_hex(8)}", form.title, "primary")
            self._late_forms.put(button.id, form)
            await self._reply(asker, place, Card(buttons=(button,)))

    async def _hand_over(self, asker: Asker, file: File) -> None:
        try:
            await self._api.upload(
                channel=await self._directory.dm(asker.person), filename=file.name, content=file.body
            )
        except (Refused, Temporary):
            for message in render.listing(file):
                await self._whisper(asker, message)

    async def _whisper(self, asker: Asker, message: Json) -> None:
        for block in message["blocks"]:
            if block["type"] == "actions":  # a click on an ephemeral message does not say which thread it was in
                block["block_id"] = IN_THREAD + asker.thread
        if asker.thread:
            message["thread_ts"] = asker.thread
        try:
            await self._api.chat_postEphemeral(channel=asker.channel, user=asker.person, parse="none", **message)
        except (Refused, Temporary):  # the response URL works even where Moim is not a member
            private = {"response_type": "ephemeral", "replace_original": False}
            await self._api.respond(asker.response_url, message | private)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("slack.interaction_failed", exc_info=error)


async def _finish_or_leave(task: asyncio.Task[None]) -> None:
    """Wait for as long as the acknowledgement can. A failure withholds it, so that Slack tells the person."""
    await asyncio.wait([task], timeout=ACK_SECONDS)
    if task.done():
        task.result()


def _value(state: Json) -> str:
    if state["type"] == "multi_users_select":
        return ", ".join(f"<@{person}>" for person in state.get("selected_users") or ())
    return state.get("value") or ""
