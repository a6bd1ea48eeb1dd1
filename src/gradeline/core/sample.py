"""Numbered samples of a case, and their rows in `outputs.jsonl`."""

from msgspec import structs

from gradeline.core.output import Output
from gradeline.core.reply import Extras, Reply
from gradeline.core.row import FORMAT

# Sample numbers are part of call keys. These ranges keep a run, its baseline and its re-samples independent.
FIRST_BASELINE_SAMPLE = 1000
SINGLE_SAMPLE = 1999  # where the gate takes just one of a case
FIRST_RECHECK_SAMPLE = 2000
FIRST_TRY_SAMPLE = 10_000


class OutputRow(Output, tag_field="format", tag=FORMAT, kw_only=True):
    """An output, with the case and sample that it belongs to and the replies that it was made from."""

    id: str
    sample: int
    request: str  # the same for every sample of the same question to the same target
    replies: list[Reply] = []

    @classmethod
    def of(cls, case_id: str, sample: int, request: str, output: Output, replies: list[Reply]) -> "OutputRow":
        row = cls(id=case_id, sample=sample, request=request, **structs.asdict(output))
        row.replies = [row._without_repeated_content(reply) for reply in replies]
        return row

    @property
    def checksum(self) -> str:
        """Differs between any two draws that were stored."""
        return "".join(reply.checksum for reply in self.replies)

    @property
    def had_failed_try(self) -> bool:
        return any(reply.failed_tries or reply.will_be_retried for reply in self.replies if reply.role != "user")

    def whole_replies(self) -> list[Reply]:
        """The replies as the cache holds them."""
        return [self._with_content(reply) if reply.content_in_row else reply for reply in self.replies]

    def _with_content(self, reply: Reply) -> Reply:
        extras = Extras(self.messages, self.context, self.metadata, self.called_no_tool)
        return structs.replace(
            reply,
            text=self.text,
            thinking=self.thinking,
            actions=self.actions,
            extras=None if extras == Extras() else extras,
            content_in_row=False,
        )

    def _without_repeated_content(self, reply: Reply) -> Reply:
        """Rows go to git, so a long answer should not stand in its row twice."""
        if self._with_content(reply) != reply:
            return reply
        return structs.replace(reply, text="", thinking="", actions=[], extras=None, content_in_row=True)
