"""What embedding models have in common."""

import math
import struct
from base64 import b64decode, b64encode
from typing import Any

from gradeline.calls.model import Body
from gradeline.calls.served import ServedModel
from gradeline.core.reply import Reply


class EmbeddingModel(ServedModel):
    def body(self, text: str) -> Body:
        return {"model": self.model_id, "input": text}

    @property
    def most_tokens_out(self) -> int:
        return 0


def vector_reply(vector: Any, tokens_in: int | None) -> Reply:
    """Raises ValueError or TypeError for what is no vector with a direction."""
    if not 0 < math.hypot(*vector) < math.inf:
        raise ValueError("no vector")
    packed = struct.pack(f"<{len(vector)}f", *vector)
    return Reply(text=b64encode(packed).decode(), tokens_in=tokens_in, tokens_out=0)


def vector_of(reply: Reply) -> tuple[float, ...]:
    packed = b64decode(reply.text)
    return struct.unpack(f"<{len(packed) // 4}f", packed)
