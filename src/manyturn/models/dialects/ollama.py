"""Ollama's native API, since its OpenAI-style one cannot be told to keep the whole history."""

from manyturn.core.config import ModelConfig
from manyturn.core.messages import Flag, Reply, Request, Usage, make_reply, read_tool_calls
from manyturn.models.dialects.base import (
    Dialect,
    Json,
    arguments_of,
    function_tool,
    text_of,
    tokens,
)

_TOP_LEVEL = ("think", "keep_alive", "format", "truncate", "shift")


class Ollama(Dialect):
    path = "/api/chat"
    models_path = "/api/tags"

    def parameters(self, request: Request, config: ModelConfig) -> Json:
        options: Json = {
            "temperature": request.temperature,
            "num_predict": request.max_tokens,
            "seed": request.seed,
        }
        if config.context:
            options["num_ctx"] = config.context
        body: Json = {"stream": False, "truncate": False, "shift": False, "options": options}
        if request.schema:
            body["format"] = request.schema
        if request.tools:
            body["tools"] = list(map(function_tool, request.tools))
        for name, value in config.parameters.items():
            if name == "options" and isinstance(value, dict):
                options |= value
            else:
                (body if name in _TOP_LEVEL else options)[name] = value
        return body

    def history(self, request: Request) -> Json:
        written: list[Json] = []
        for message in request.messages:
            written.append({"role": message.role, "content": message.content})
            if calls := message.tool_calls:
                functions = ({"name": call.name, "arguments": arguments_of(call)} for call in calls)
                written[-1]["tool_calls"] = [{"function": function} for function in functions]
                written += (
                    {"role": "tool", "tool_name": call.name, "content": call.result}
                    for call in calls
                )
        return {"messages": written}

    def read(self, body: Json) -> Reply:
        if body.get("done") is False:
            raise LookupError("the reply is unfinished")
        message = body["message"]
        finish = text_of(body.get("done_reason"))
        prompt = tokens(body, "prompt_eval_count")
        return make_reply(
            text_of(message.get("content")),
            text_of(message.get("thinking")),
            [Flag.TRUNCATED] if finish == "length" else [],
            tool_calls=read_tool_calls(message.get("tool_calls"), answered=False),
            finish=finish or None,
            usage=Usage(prompt, tokens(body, "eval_count") or 0) if prompt else None,
        )

    def model_names(self, listing: Json) -> list[str]:
        return [str(model["name"]) for model in listing["models"]]
