"""What one pass over an episode's messages tells."""

from rollscope.model import POLICY_ROLE, Episode, Image, Reasoning, Text, ToolCall, ToolResult
from rollscope.text import text_of_message, text_of_part

_TOOL_ROLES = frozenset(("tool", "environment", "opponent"))


class Survey:
    __slots__ = (
        "chars",
        "has_pictures",
        "policy",
        "prompts",
        "text_is_all_it_did",
        "tools",
        "turns",
    )

    def __init__(self, episode: Episode) -> None:
        policy: list[str] = []
        prompts: list[str] = []
        tools: list[str] = []
        chars = None
        is_all_saved, shows_pictures, is_shown_pictures = True, False, False
        for message in episode.messages:
            if message.role == POLICY_ROLE:
                texts = []
                for part in message.parts:
                    kind = type(part)
                    texts.append(text := text_of_part(part))
                    if kind is Text or kind is Reasoning or kind is ToolCall:
                        chars = (chars or 0) + len(text)
                    elif kind is Image:
                        shows_pictures = True
                is_all_saved = is_all_saved and bool(texts)
                policy.append(("" if message.verbatim else "\n").join(texts))
            elif message.role in _TOOL_ROLES:
                tools.append(text_of_message(message))
                is_shown_pictures = is_shown_pictures or Image in map(type, message.parts)
            else:
                for part in message.parts:
                    (tools if type(part) is ToolResult else prompts).append(text_of_part(part))
                    is_shown_pictures = is_shown_pictures or type(part) is Image
        acts = bool(episode.series) and any(one.kind == "action" for one in episode.series)
        self.policy = "\n".join(policy)
        self.prompts = "\n".join(prompts) if prompts else episode.task_text or ""
        self.tools = "\n".join(tools)
        """What tools and environments answered."""
        self.turns = len(policy)
        self.chars = chars if is_all_saved else None
        """None where the policy wrote no words, or some of its words were not saved."""
        self.has_pictures = shows_pictures or is_shown_pictures
        self.text_is_all_it_did = bool(policy) and is_all_saved and not (shows_pictures or acts)

    def searchable(self) -> tuple[bytes, bytes, bytes]:
        """The newline keeps `^`, `$` and word boundaries right when a block is scanned whole."""
        policy, prompts, tools = self.policy, self.prompts, self.tools
        return (
            policy.encode("utf-8", "surrogatepass") + b"\n" if policy else b"",
            prompts.encode("utf-8", "surrogatepass") + b"\n" if prompts else b"",
            tools.encode("utf-8", "surrogatepass") + b"\n" if tools else b"",
        )
