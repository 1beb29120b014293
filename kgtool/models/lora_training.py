"""One stage of training, on trl and peft. No other module uses their trainers."""

import gc
import json
import logging
import math
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import datasets
import torch
from accelerate import PartialState
from peft import LoraConfig, get_peft_model, set_peft_model_state_dict
from safetensors.torch import load_file
from transformers import PrinterCallback, TrainerCallback, set_seed
from trl.trainer.dpo_config import DPOConfig
from trl.trainer.dpo_trainer import DPOTrainer
from trl.trainer.sft_config import SFTConfig
from trl.trainer.sft_trainer import SFTTrainer

from kgtool.errors import ModelError
from kgtool.models.cache import content_hash
from kgtool.models.lessons import Hyperparameters, Lesson
from kgtool.models.model_files import ADAPTER_CONFIG, ADAPTER_WEIGHTS
from kgtool.models.packed_training import IGNORED, use_packed_forward
from kgtool.models.transformers_backend import TransformersModel, best_hardware
from kgtool.models.tree_reader import TreeReader
from kgtool.store.damage import check_seal, sealed

#: Written last, with a hash of the files beside it, and so the sign of a whole stage or checkpoint.
_WHOLE = "whole.json"
STEPS_A_CHECKPOINT = 25
_WARM_UP = 0.05
_SECONDS_A_REPORT = 15

log = logging.getLogger(__name__)


def processes() -> Any:
    """Joins the other processes of `accelerate launch`, if there are any, and takes this one's GPU."""
    return PartialState(cpu=best_hardware()[0] == "cpu")


class _Ours:
    """What we change in both trainers."""

    model: Any

    def _send_telemetry(self) -> None:
        """trl would report each training to Hugging Face."""

    def _prepare_dataset(self, dataset: Any, *_: Any) -> Any:
        """Lessons come as tokens: trl would read control tokens in their text."""
        return dataset

    def pack(self) -> None:
        model = self.model.get_base_model()
        if model.device.type == "cpu" and TreeReader.suits(model.config):
            use_packed_forward(model)


class _Supervised(_Ours, SFTTrainer):
    pass


class _Preference(_Ours, DPOTrainer):
    def _precompute_ref_logps(self, *arguments: Any) -> Any:
        self.pack()
        with_references = super()._precompute_ref_logps(*arguments)
        # The frozen copy has done its work, and a checkpoint that holds two adapters restores only that one.
        if "ref" in self.model.peft_config:
            self.model.delete_adapter("ref")
        return with_references


class _Watcher(TrainerCallback):
    def __init__(self, name: str, halfway: Path) -> None:
        self._name, self._halfway, self._reported = name, halfway, -math.inf

    def on_step_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        if state.global_step == max(1, state.max_steps // 2) and state.is_world_process_zero:
            parts["model"].save_pretrained(self._halfway)

    def on_save(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        processes().wait_for_everyone()
        if state.is_world_process_zero:
            _mark_whole(Path(args.output_dir, f"checkpoint-{state.global_step}"), [state.global_step])

    def on_log(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        loss = parts["logs"].get("loss")
        if loss is not None and not math.isfinite(loss):
            raise ModelError("Training has diverged. Try a lower learning rate.")
        if loss is not None and time.monotonic() - self._reported > _SECONDS_A_REPORT:
            log.info(
                "%s: step %s of %s, loss %.3f",
                self._name,
                f"{state.global_step:,}",
                f"{state.max_steps:,}",
                loss,
            )
            self._reported = time.monotonic()


def _mark_whole(folder: Path, numbers: list[float]) -> None:
    (folder / _WHOLE).write_text(sealed({"files": _files_hash(folder), "numbers": numbers}))


def numbers_in(folder: Path) -> list[float]:
    """A stage's losses, or a checkpoint's step. Nothing if it is unfinished, or has been damaged since."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        check_seal(mark := json.loads((folder / _WHOLE).read_bytes()))
        return list(mark["numbers"]) if mark["files"] == _files_hash(folder) else []
    return []


def _files_hash(folder: Path) -> str:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != _WHOLE)
    return content_hash(sorted(path for path in files if path.relative_to(folder).parts[0] != "work"))


def run_stage(
    name: str,
    base: TransformersModel,
    lessons: Sequence[Lesson],
    settings: Hyperparameters,
    start: Path | None,
    seed: int,
    folder: Path,
) -> None:
    """Leaves the adapters `halfway` and `end` in `folder`."""
    datasets.disable_progress_bars()
    group, work = processes(), folder / "work"
    # On disk, the lessons keep their reference log-probabilities beside them for a resumed stage.
    if group.is_main_process and not (work / "lessons").is_dir():
        datasets.Dataset.from_list([_columns(each) for each in lessons]).save_to_disk(work / "draft")
        (work / "draft").rename(work / "lessons")
    group.wait_for_everyone()
    is_preference = lessons[0].rejected is not None
    common = _arguments(settings, seed, work)
    set_seed(seed)
    kind: Any = _Preference if is_preference else _Supervised
    trainer = kind(
        _adapted(base, settings, start),
        args=DPOConfig(**common, precompute_ref_log_probs=True) if is_preference else SFTConfig(**common),
        train_dataset=datasets.load_from_disk(work / "lessons"),
        processing_class=base.tokenizer,
        callbacks=[_Watcher(name, folder / "halfway")],
    )
    trainer.remove_callback(PrinterCallback)
    trainer.pack()
    whole = [path for path in work.glob("checkpoint-*") if numbers_in(path)]
    latest = max(whole, key=lambda path: int(path.name.rpartition("-")[2]), default=None)
    if latest:
        log.info("%s: resuming after step %s", name, latest.name.rpartition("-")[2])
    trainer.train(resume_from_checkpoint=latest and str(latest))
    group.wait_for_everyone()
    if group.is_main_process:
        trainer.model.save_pretrained(folder / "end")
        losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
        _mark_whole(folder, losses)
        shutil.rmtree(work, ignore_errors=True)
    group.wait_for_everyone()


def _columns(lesson: Lesson) -> dict[str, list[int]]:
    prompt, answer, rejected = lesson
    if rejected is None:
        return {"input_ids": prompt + answer, "labels": [IGNORED] * len(prompt) + answer}
    return {"prompt_ids": prompt, "chosen_ids": answer, "rejected_ids": rejected}


def _arguments(settings: Hyperparameters, seed: int, work: Path) -> dict[str, Any]:
    device, precision = best_hardware()
    return {
        "output_dir": str(work),
        "num_train_epochs": settings.epochs,
        "learning_rate": settings.learning_rate,
        "warmup_steps": _WARM_UP,
        "per_device_train_batch_size": settings.batch_size,
        "gradient_accumulation_steps": settings.accumulation,
        "max_length": None,
        "seed": seed,
        "use_cpu": device == "cpu",
        "bf16": precision == "bfloat16",
        "fp16": (device, precision) == ("cuda", "float16"),
        "activation_checkpointing": device != "cpu",
        "dataloader_pin_memory": device == "cuda",
        "ddp_find_unused_parameters": False,
        "save_steps": STEPS_A_CHECKPOINT,
        "save_total_limit": 2,
        "logging_steps": 1,
        "logging_nan_inf_filter": False,
        "disable_tqdm": True,
        "report_to": "none",
    }


def _adapted(base: TransformersModel, settings: Hyperparameters, start: Path | None) -> Any:
    gc.collect()  # The last stage's weights hang in reference cycles, and a GPU may not hold two sets.
    device, precision = best_hardware()
    config = LoraConfig(
        r=settings.rank, lora_alpha=settings.alpha, target_modules="all-linear", task_type="CAUSAL_LM"
    )
    model = get_peft_model(base.load(getattr(torch, precision if device == "cuda" else "float32")), config)
    if start:
        # An adapter's effect is scaled by its alpha, so a new alpha must not change what has been learnt.
        ratio = json.loads((start / ADAPTER_CONFIG).read_bytes())["lora_alpha"] / settings.alpha
        weights = load_file(start / ADAPTER_WEIGHTS)
        set_peft_model_state_dict(
            model, {name: each * ratio if "lora_B" in name else each for name, each in weights.items()}
        )
    return model
