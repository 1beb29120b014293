"""Training LoRA adapters in stages. A stage is kept in the cache, and resumes there if it was stopped."""

import gc
import hashlib
import json
import logging
import shutil
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from kgtool.errors import KgtoolError, ModelError
from kgtool.models.cache import cache_entry, make_room_for
from kgtool.models.lessons import Hyperparameters, Lesson
from kgtool.models.model_files import ADAPTER_CONFIG, ADAPTER_GGUF, ADAPTER_WEIGHTS
from kgtool.models.protocol import LanguageModel
from kgtool.models.spec import DEFAULT_LLM, SHORT_NAMES, is_server, open_llm
from kgtool.store.locks import locked
from kgtool.store.models import ModelFolder
from kgtool.store.scratch import is_disk_full, scratch_folder

Item = TypeVar("Item")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stage:
    #: The adapter after this stage, and as it stood after half of the steps.
    adapter: Path
    halfway: Path
    #: The mean loss over the first and the last tenth of the steps.
    first_loss: float
    last_loss: float


class Tuner:
    """Under `accelerate launch`, every process must make the same calls."""

    def __init__(self, spec: str | None) -> None:
        if missing := [name for name in ("trl", "gguf") if find_spec(name) is None]:
            raise ModelError(
                f"Fine-tuning needs {' and '.join(missing)}. In kgtool's folder, run: pip install '.[train]'"
            )
        spec = spec or DEFAULT_LLM
        if is_server(spec) or SHORT_NAMES.get(spec, spec).lower().endswith(".gguf"):
            raise ModelError(
                "Only a transformers model can be fine-tuned. Give --llm as owner/repo or a folder."
            )
        from kgtool.models.lora_training import processes
        from kgtool.models.transformers_backend import TransformersModel

        self._processes = processes()
        self._spec = str(folder.resolve()) if (folder := Path(spec).expanduser()).is_dir() else spec
        if not self.is_main:
            # The main process reports for all.
            logging.getLogger(__package__).setLevel(logging.WARNING)
        self.base = TransformersModel(self._spec)
        if self.base.adapter:
            raise ModelError(f"{spec} is an adapter. Name a whole model to fine-tune.")
        self.provenance = {
            "profile": "lora",
            "llm": self._spec,
            "llm_revision": self.base.provenance["revision"],
            "llm_weights": self.base.provenance["weights"],
        }

    @property
    def is_main(self) -> bool:
        """Whether this is the one process that saves the result."""
        return bool(self._processes.is_main_process)

    def chat_lessons(
        self, prefix: str, examples: Sequence[tuple[str, *tuple[list[int], ...]]], max_length: int
    ) -> list[Lesson]:
        """Each example is the rest of a message, an answer, and perhaps a rejected one.

        Where they are too long, an answer keeps half of the room, and the message loses its end.
        """
        head, closing = self.base.tokens.chat_frame(prefix)
        room = max_length - len(head) - len(closing)
        if room < 4:
            raise KgtoolError(f"A max_length of {max_length} tokens leaves no room beside the instruction.")
        lessons = []
        for suffix, *answers in examples:
            (message,) = self.base.tokens.after(prefix, [suffix])
            kept = max(room // 2, room - len(message))
            ended = [[*answer, self.base.end_tokens[0]][:kept] for answer in answers]
            lessons.append(Lesson(head + message[: room - max(map(len, ended))] + closing, *ended))
        return lessons

    def train(
        self,
        name: str,
        lessons: Sequence[Lesson],
        settings: Hyperparameters,
        *,
        start: Path | None,
        seed: int,
    ) -> Stage:
        """Goes on from the adapter `start`: supervised or, where answers are rejected, by DPO."""
        from kgtool.models.lora_training import numbers_in, run_stage

        digest = hashlib.sha256()
        for lesson in lessons:
            digest.update(repr(lesson).encode())
        decisive = self.provenance, start, settings, seed, self._processes.num_processes, digest.hexdigest()
        folder = cache_entry("adapters", repr(decisive))
        make_room_for(folder)
        with ExitStack() as held:
            if self.is_main:
                # Another command with the same lessons would work in the same folder.
                held.enter_context(locked(folder.with_suffix(".lock")))
            self._processes.wait_for_everyone()
            if numbers_in(folder):
                log.info("%s: done before", name)
            else:
                with _room_in(folder.parent):
                    run_stage(name, self.base, lessons, settings, start, seed, folder)
            losses = numbers_in(folder)
        tenth = max(1, len(losses) // 10)
        first, last = (round(sum(each) / tenth, 4) for each in (losses[:tenth], losses[-tenth:]))
        return Stage(folder / "end", folder / "halfway", first, last)

    def with_adapter(self, adapter: Path) -> LanguageModel:
        gc.collect()  # Frees the trainer's weights.
        return open_llm(self._spec, adapter=adapter)

    def shared_out(self, work: Callable[[list[Item]], list[Result]], items: list[Item]) -> list[Result]:
        """Each process does a part, and all get the whole result."""
        from accelerate.utils import gather_object

        with self._processes.split_between_processes(items) as own:
            return list(gather_object(work(own)))

    def save(self, adapter: Path, destination: Path) -> None:
        """As peft has it and, where we know how, for llama.cpp too."""
        from kgtool.models.gguf_adapter import write_gguf_adapter

        config = json.loads((adapter / ADAPTER_CONFIG).read_bytes())
        config |= {"base_model_name_or_path": self._spec, "target_modules": sorted(config["target_modules"])}
        (destination / ADAPTER_CONFIG).write_text(json.dumps(config, indent=1), encoding="utf-8")
        shutil.copy(adapter / ADAPTER_WEIGHTS, destination)
        write_gguf_adapter(
            adapter / ADAPTER_WEIGHTS, config["lora_alpha"], self.base.config, destination / ADAPTER_GGUF
        )


@contextmanager
def _room_in(cache: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # PyTorch reports a failed write without its cause.
        if not is_disk_full(error) and (
            isinstance(error, KgtoolError) or shutil.disk_usage(cache).free > 2**20
        ):
            raise
        raise ModelError(
            f"There is no room for training's checkpoints in {cache}. "
            "Make room, or name another folder in KGTOOL_CACHE."
        ) from error


def open_tuned(folder: ModelFolder, llm: str | None) -> LanguageModel:
    """A trained adapter on its base model. `llm` may name a copy of that, its GGUF form, or a server."""
    spec = llm or folder.provenance["llm"]
    if is_server(spec):
        return open_llm(spec)
    # Weights are loaded when first used, and by then a stored model's files may have moved.
    with ExitStack() as kept:
        copy = kept.enter_context(scratch_folder())
        for path in folder.path.glob("adapter*"):
            shutil.copy(path, copy)
        model = open_llm(spec, adapter=copy)
        weakref.finalize(model, kept.pop_all().close)
    is_comparable = "weights" in model.provenance
    if is_comparable and open_llm(spec).provenance["weights"] != folder.provenance["llm_weights"]:
        raise ModelError(
            f"The model {folder.name} was tuned on {folder.provenance['llm']}. {spec} has other weights."
        )
    return model
