"""Calls for the caller, notes, share links and tokens."""

from dataclasses import asdict

from rollscope.client.calls import Calls, path_of
from rollscope.notes import NewNote, Note, NotePage, NoteQuery
from rollscope.team import Caller, NewShare, NewToken, Share, Token


class TeamCalls(Calls):
    def me(self) -> Caller:
        return self._call(Caller, "GET", "me")

    def notes(self, run: str, query: NoteQuery | None = None) -> NotePage:
        params = asdict(query or NoteQuery())
        return self._call(NotePage, "GET", f"{self._run_path(run)}/notes", **params)

    def add_note(self, episode_id: str, note: NewNote) -> Note:
        return self._call(Note, "POST", f"{path_of('episode', episode_id)}/notes", note)

    def delete_note(self, note_id: str) -> None:
        self._delete(path_of("note", note_id))

    def shares(self, target: str | None = None) -> list[Share]:
        return self._call(list[Share], "GET", "shares", target=target)

    def create_share(self, request: NewShare) -> Share:
        return self._call(Share, "POST", "shares", request)

    def revoke_share(self, share_id: str) -> None:
        self._delete(path_of("share", share_id))

    def tokens(self) -> list[Token]:
        return self._call(list[Token], "GET", "tokens")

    def create_token(self, request: NewToken) -> Token:
        return self._call(Token, "POST", "tokens", request)

    def revoke_token(self, name: str) -> None:
        self._delete(path_of("token", name))
