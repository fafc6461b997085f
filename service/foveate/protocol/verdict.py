"""What the service answers to a request to classify."""

from pydantic import BaseModel, Field

from foveate.classification import Label


class Verdict(BaseModel):
    classifier: str
    labels: tuple[Label, ...] = Field(description="The likeliest first.")
    glimpses: int
    pixels_read: int
    share: float = Field(description="The pixels read ÷ those of the classifier's input.")
