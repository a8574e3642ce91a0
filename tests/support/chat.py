"""A scripted LangChain chat model."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class ScriptedChat(BaseChatModel):
    """Each step maps the messages so far to tool calls, by name. After the last it says "done"."""

    steps: list

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        step = self.steps.pop(0) if self.steps else {}
        calls = [
            {"name": name, "args": arguments, "id": f"call-{len(self.steps)}-{name}"}
            for name, arguments in (step(messages) if callable(step) else step).items()
        ]
        message = AIMessage("" if calls else "done", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])
