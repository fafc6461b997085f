"""Detectors and readers from transformers and torchvision."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from foveate.arrays import Picture
from foveate.errors import ModelError
from foveate.tasks.detector_outputs import LOWEST_SCORE
from foveate.tasks.hugging_face import pretrained
from foveate.tasks.torch_models import evaluating

_LONGEST_TEXT = 64
"""In tokens."""


class TransformersModel:
    """A detector, or a reader such as TrOCR: by name or folder, as a model or as a pipeline."""

    def __init__(self, source: Any) -> None:
        import transformers

        with _loading(source if isinstance(source, str) else type(source).__name__):
            model = _load(source) if isinstance(source, str) else source
            self._processor: Any = getattr(source, "image_processor", None)  # a pipeline has one
            self._model = model.model if self._processor else model
            self.name = str(self._model.name_or_path or type(self._model).__name__)
            self.reads = bool(self._model.can_generate())
            self._processor = self._processor or _part(transformers.AutoImageProcessor, self.name)
            if self.reads:
                self._tokenizer = _part(transformers.AutoTokenizer, self.name)
        if not (self.reads or hasattr(self._processor, "post_process_object_detection")):
            raise ModelError(f"{self.name} is neither an object detector nor a reader")
        self.classes = {} if self.reads else dict(self._model.config.id2label)
        size = self._processor.size
        self._is_fixed = bool(size.get("height"))
        sides = ("height", "width") if self._is_fixed else ("shortest_edge", "longest_edge")
        self.size = tuple(size.get(side) or size[sides[0]] for side in sides)

    def __call__(self, picture: Picture, resize: bool = False) -> dict[str, Any]:
        # Where any size will do, the processor must not enlarge a small sheet to 800 pixels.
        inputs = self._processor(
            torch.tensor(picture).permute(2, 0, 1),
            do_resize=resize or self._is_fixed,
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
            max_length=_LONGEST_TEXT,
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

    reads = _part(transformers.AutoConfig, name).model_type == "vision-encoder-decoder"
    model = pretrained(name, "reader" if reads else "detector")
    return model.to("cuda" if torch.cuda.is_available() else "cpu")


def _part(loader: Any, name: str) -> Any:
    return loader.from_pretrained(name, trust_remote_code=False)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # transformers, the hub and the network each raise their own
        cause = str(error).partition("\n")[0]
        raise ModelError(
            f"cannot load {name!r} as a Hugging Face detector or reader: {cause}"
        ) from error


def run_module(module: torch.nn.Module, picture: Picture) -> Any:
    """As torchvision's detectors are called: with a batch of 3×H×W pictures, 0 to 1."""
    like = next(module.parameters(), torch.empty(0))
    with evaluating(module), torch.inference_mode():
        return module(torch.tensor(picture).to(like).permute(2, 0, 1)[None] / 255)
