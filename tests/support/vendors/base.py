import base64
import io
import json
import uuid
from dataclasses import dataclass, field

from PIL import Image

WINDOW = 131_072
INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1_000, 400, 50


class Rejection(Exception):
    """A request that the vendor would refuse."""

    def __init__(self, message, status=400):
        super().__init__(message)
        self.status = status


@dataclass
class Seen:
    """A request, in no vendor's form."""

    texts: list = field(default_factory=list)
    results: list = field(default_factory=list)
    pictures: list = field(default_factory=list)
    tools: list = field(default_factory=list)
    # The most tokens that the reply may have, and how the model would think: "none", a level, or "default".
    length_limit: int | None = None
    thinking: str = "default"


def require(condition, message):
    if not condition:
        raise Rejection(message)


def pieces(text, size=7):
    return [text[start : start + size] for start in range(0, len(text), size)]


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def new_id(prefix):
    return prefix + uuid.uuid4().hex[:24]


def data(content):
    return f"data: {json.dumps(content)}\n\n"


def event(kind, **content):
    return f"event: {kind}\n{data({'type': kind, **content})}"


def picture_in(media_type, encoded):
    real = Image.open(io.BytesIO(base64.b64decode(encoded))).get_format_mimetype()
    require(media_type == real, f"The picture was given as {media_type}, but is {real}.")
    return encoded


def picture_at(url):
    return picture_in(*url.removeprefix("data:").split(";base64,"))


def check_schema(schema, allows_open_objects=True):
    is_open = schema.get("type", "").lower() == "object" and not schema.get("properties")
    require(allows_open_objects or not is_open, "properties: should be non-empty for OBJECT type")
    require(not {"oneOf", "$ref", "const", "additionalProperties"} & set(schema), f"Invalid schema: {schema}")
    require(not isinstance(schema.get("type"), list), f"Invalid schema: {schema}")
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ()), *filter(None, [schema.get("items")])]
    for part in inner:
        check_schema(part, allows_open_objects)


class Vendor:
    """Subclasses give `errors`, `listing`, `error_body`, `error_line`, `read` and `lines`."""

    model = "scripted"
    content_type = "text/event-stream"
    key_variable = None

    def __init__(self):
        # What this vendor has signed or encrypted, and expects back unchanged.
        self.issued = {}

    @property
    def typed_model(self):
        return self.model

    def model_of(self, path, body):
        return body.get("model")

    def key_of(self, headers):
        return headers.get("authorization", "").removeprefix("Bearer ")

    def error(self, fault, key):
        status, code, message = self.errors[fault]
        return status, self.error_body(status, code, message.format(key=key))
