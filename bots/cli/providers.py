"""The providers of models. Settings, set-up, the doctor and the wiring all follow this table."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Provider:
    """Under the name x, its models are `x:ID`, and its variables X_API_KEY and X_BASE_URL."""

    title: str
    maker: str  # of a `Model`, from its id, the key and the address. It is imported only when it is used
    usual_model: str = ""  # empty for a server of the operator's choosing
    extra: str = ""  # that installs the SDK of the same name

    @property
    def needs(self) -> str:
        return "api_key" if self.usual_model else "base_url"


PROVIDERS = {
    "openai": Provider("OpenAI", "agent.models.responses:Responses", "gpt-6.2-sol"),
    "anthropic": Provider("Anthropic", "agent.models.claude:Claude", "claude-sonnet-5-6", extra="anthropic"),
    "compatible": Provider(
        "Ollama, llama.cpp, vLLM, Gemini, OpenRouter or another Chat Completions server",
        "agent.models.chat_completions:ChatCompletions",
    ),
}
