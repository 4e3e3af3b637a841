"""Check that control tokens work, and that ordinary text did not notice them."""

from collections.abc import Iterator, Sequence

from vocabsmith.checks.check import Check, check_texts
from vocabsmith.checks.file_checks import MODEL_UNKNOWN
from vocabsmith.checks.request import Request
from vocabsmith.checks.saved_settings import control_settings, id_request, setting_requests
from vocabsmith.jsonfiles import Json
from vocabsmith.steps.special.chat_tokens import written_control_tokens
from vocabsmith.steps.special.settings import Special
from vocabsmith.steps.special.step import SpecialStep
from vocabsmith.steps.step_checks import CheckTexts, StepChecks
from vocabsmith.tokenizer.id_map import NO_ID, base_ids, renamings_since
from vocabsmith.tokenizer.roles import role_tokens


class SpecialChecks(StepChecks[Special]):
    def checks(self, texts: CheckTexts) -> Iterator[Check]:
        asked = self.settings
        tokens = [*asked.add, *asked.markers, *asked.rename.values(), *asked.roles.values()]
        yield self._old_ids_check()
        if tokens:
            yield self._one_id_check("control_tokens", tokens, "Each control token")
        if asked.chat_template:
            written = written_control_tokens(self.after.tokenizer)
            which = "Each control token that the chat template writes"
            yield self._one_id_check("chat_tokens", written, which)
        changed = [*tokens, *asked.rename]
        yield self._same_ids_check([t for t in texts.all if not any(c in t for c in changed)])

    def requests(self) -> Iterator[Request]:
        asked, after, step = self.settings, self.after, self.edit.step
        old_ids = {new: self.before.tokenizer.ids[old] for old, new in asked.rename.items()}
        yield id_request("rename", after, old_ids)
        tokens = sorted(after.tokenizer.added_tokens.intersection([*asked.add, *asked.markers]))
        decoded = zip(tokens, after.encoder.decode(after.ids(tokens), specials=False), strict=True)
        kinds = {token: "a marker" if token in text else "special" for token, text in decoded}
        yield Request("add", "{!r}", dict.fromkeys(asked.add, "special"), kinds)
        yield Request("markers", "{!r}", dict.fromkeys(asked.markers, "a marker"), kinds)
        assert isinstance(step, SpecialStep)
        resolved = dict(asked, chat_template=step.chat_template())
        yield from setting_requests(resolved, control_settings(after))

    def metrics(self, texts: CheckTexts) -> Json:
        """List the tokens that any `special` step of the entry named, as they are in the end."""
        base, result = self.base.tokenizer if self.base else None, self.result.tokenizer
        since = renamings_since(base, result) if base else result.renamings
        named = {token for one in since if not one.is_adoption for token in one.former}
        origins = base_ids(base, result).tolist() if base else []
        roles = role_tokens(result.config)
        rows = [
            {
                "token": token,
                "id": i,
                "kind": "special" if token in result.special_tokens else "marker",
                "roles": [role.removesuffix("_token") for role in roles if roles[role] == token],
                "was": base.tokens[origins[i]] if base and origins[i] != NO_ID else None,
            }
            for i, token in enumerate(result.tokens)
            if token in named
        ]
        return {"control_tokens": rows} if rows else {}

    def changed_settings(self) -> set[str]:
        asked, config = self.settings, self.before.tokenizer.config
        return {
            *asked.given("chat_template", "template"),
            *(f"{role}_token" for role in asked.roles),
            *([MODEL_UNKNOWN] if "unk" in asked.roles else []),
            *(key for key, value in config.items() if any(t in str(value) for t in asked.rename)),
        }

    def _same_ids_check(self, texts: Sequence[str]) -> Check:
        before, after = self.before, self.after
        if "unk" in self.settings.roles:
            texts = [text for text, n in zip(texts, before.unknowns(texts), strict=True) if not n]
        return check_texts(
            "same_ids",
            texts,
            lambda some: [a != b for a, b in zip(before.ids(some), after.ids(some), strict=True)],
            "Each text without one of these control tokens keeps its ids.",
            "get other ids.",
        )

    def _old_ids_check(self) -> Check:
        name, base, result = "old_ids_stay", self.before.tokenizer, self.after.tokenizer
        asked, size = self.settings, len(base)
        expected = [asked.rename.get(token, token) for token in base.tokens]
        wanted = {*asked.add, *asked.markers, *asked.roles.values()} - set(expected)
        if list(result.tokens[:size]) != expected or set(result.tokens[size:]) != wanted:
            return Check.failure(name, size, "An old id moved, or other tokens were added.")
        for role, token in role_tokens(base.config).items():
            is_asked = role.removesuffix("_token") in asked.roles
            if not is_asked and result.config.get(role) != asked.rename.get(token, token):
                return Check.failure(name, size, f"{token!r} is no longer the {role}.", token)
        frames = [side.encoder.encode([""], template=True) for side in (self.before, self.after)]
        if not asked.template and frames[0] != frames[1]:
            return Check.failure(name, size, "Other tokens are put around each text.")
        claim = "Every old token has its old id, and each role that was not set has its old token."
        return Check.success(name, size, claim)

    def _one_id_check(self, name: str, tokens: list[str], which: str) -> Check:
        # The base may match some of its own only between words.
        space = " " if any(token.single_word for token in self.before.tokenizer.added) else ""
        for token in tokens:
            alone, inside = self.after.tokens([token, f"a{space}{token}{space}b"])
            # A tokenizer that marks the start of a text may put that mark first.
            is_single = [t for t in alone if self.after.tokenizer.readable(t).strip()] == [token]
            if not (is_single and token in inside):
                return Check.failure(name, len(tokens), f"{token!r} is split into {alone}.", token)
        return Check.success(name, len(tokens), f"{which} is one id, alone and inside a text.")
