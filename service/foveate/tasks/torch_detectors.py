"""Detectors and readers from transformers and torchvision."""

from typing import Any

import torch

from foveate.arrays import Picture
from foveate.errors import ModelError
from foveate.tasks.detector_outputs import LOWEST_SCORE
from foveate.tasks.torch_models import _evaluating as evaluating

_LONGEST_TEXT = 64
"""In tokens."""


class TransformersModel:
    """A detector, or a reader such as TrOCR: by name or folder, as a model or as a pipeline."""

    def __init__(self, source: Any) -> None:
        import transformers

        try:
            self._model = _load(source) if isinstance(source, str) else source
            self._model = self._model.model if hasattr(source, "image_processor") else self._model
            self.name = str(self._model.name_or_path or type(self._model).__name__)
            self.reads = bool(self._model.can_generate())
            self._processor = getattr(source, "image_processor", None)
            if self._processor is None:
                self._processor = transformers.AutoImageProcessor.from_pretrained(self.name)
            if self.reads:
                self._tokenizer = transformers.AutoTokenizer.from_pretrained(self.name)
        except Exception as error:  # transformers, the hub and the network each raise their own
            shown = source if isinstance(source, str) else type(source).__name__
            raise ModelError(
                f"cannot load {shown!r} as a Hugging Face detector or reader: {error!s:.300}"
            ) from error
        if not (self.reads or hasattr(self._processor, "post_process_object_detection")):
            raise ModelError(f"{self.name} is neither an object detector nor a reader")
        self.classes = {} if self.reads else dict(self._model.config.id2label)
        size = self._processor.size
        self._is_fixed = bool(size.get("height"))
        sides = ("height", "width") if self._is_fixed else ("shortest_edge", "longest_edge")
        self.size = tuple(size.get(side) or size[sides[0]] for side in sides)

    def __call__(self, picture: Picture) -> dict[str, Any]:
        # Where any size will do, the processor must not enlarge a small sheet to 800 pixels.
        inputs = self._processor(
            torch.tensor(picture).permute(2, 0, 1),
            do_resize=self._is_fixed,
            input_data_format="channels_first",
            return_tensors="pt",
        ).to(self._model.device, self._model.dtype)
        with evaluating(self._model), torch.inference_mode():
            if self.reads:
                return self._read(inputs["pixel_values"])
            (found,) = self._processor.post_process_object_detection(
                self._model(**inputs), threshold=LOWEST_SCORE, target_sizes=[picture.shape[:2]]
            )
        return dict(found)

    def _read(self, pixels: torch.Tensor) -> dict[str, Any]:
        """The score is the geometric mean of the tokens' probabilities."""
        written = self._model.generate(
            pixels,
            max_new_tokens=_LONGEST_TEXT,
            num_beams=1,
            do_sample=False,
            output_scores=True,
            return_dict_in_generate=True,
        )
        logs = torch.cat(written.scores).log_softmax(-1).amax(-1)
        text = self._tokenizer.decode(written.sequences[0], skip_special_tokens=True)
        return {"text": text, "score": logs.mean().exp()}


def _load(name: str) -> Any:
    import transformers

    reads = transformers.AutoConfig.from_pretrained(name).model_type == "vision-encoder-decoder"
    kind = (
        transformers.AutoModelForImageTextToText
        if reads
        else transformers.AutoModelForObjectDetection
    )
    return kind.from_pretrained(name).to("cuda" if torch.cuda.is_available() else "cpu")


def run_module(module: torch.nn.Module, picture: Picture) -> Any:
    """As torchvision's detectors are called: with a batch of 3×H×W pictures, 0 to 1."""
    like = next(module.parameters(), torch.empty(0))
    with evaluating(module), torch.inference_mode():
        return module(torch.tensor(picture).to(like).permute(2, 0, 1)[None] / 255)
