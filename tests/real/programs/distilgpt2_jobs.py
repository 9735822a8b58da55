"""Three jobs on distilgpt2, for the savings in docs/benchmarks.md: JOB [CHANGE...]. Each change is one that
`leaktrace peak` advised."""

import sys
import tempfile
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, Trainer, TrainingArguments

NAME = "distilbert/distilgpt2"
changes = set(sys.argv[2:])
torch.manual_seed(0)


def samples(count):
    return [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(50257, (count, 128))]


def accuracy(result):
    predicted = result.predictions if result.predictions.ndim == 2 else result.predictions.argmax(-1)
    return {"accuracy": (predicted[:, :-1] == result.label_ids[:, 1:]).mean()}


def fine_tune(folder):
    model = AutoModelForCausalLM.from_pretrained(NAME)
    model.transformer.wte.requires_grad_("freeze" not in changes)
    if "checkpoint" in changes:
        model.gradient_checkpointing_enable()
    arguments = TrainingArguments(
        folder,
        max_steps=3,
        per_device_train_batch_size=2,
        per_device_eval_batch_size=2,
        eval_strategy="steps",
        eval_steps=3,
        save_strategy="no",
        optim="sgd" if "sgd" in changes else "adamw_torch_fused",
        report_to=[],
        use_cpu=True,
        disable_tqdm=True,
    )
    Trainer(
        model,
        arguments,
        train_dataset=samples(6),
        eval_dataset=samples(20),
        compute_metrics=accuracy,
        preprocess_logits_for_metrics=(lambda logits, _: logits.argmax(-1)) if "reduce" in changes else None,
    ).train()


def continue_prompts(_):
    model = AutoModelForCausalLM.from_pretrained(NAME)
    prompts = torch.randint(50257, (4, 256))
    with torch.no_grad():
        output = model(prompts, labels=prompts)
    print("the prompts' loss:", float(output.loss))
    if "del" in changes:
        del output
    model.generate(prompts, do_sample=False, num_beams=3, max_new_tokens=6, pad_token_id=0)


def load_and_save(folder):
    config, path = AutoConfig.from_pretrained(NAME), Path(sys.argv[0]).with_suffix(".pt")
    path = Path(tempfile.gettempdir()) / path.name
    if "prepare" in changes:
        torch.save(AutoModelForCausalLM.from_pretrained(NAME).state_dict(), path)
        return
    with torch.device("meta" if "assign" in changes else "cpu"):
        model = AutoModelForCausalLM.from_config(config)
    state = torch.load(path)
    model.load_state_dict(state, assign="assign" in changes)
    if "del" in changes:
        del state
    weights = model.state_dict()
    if "no_clone" not in changes:
        weights = {name: value.clone() for name, value in weights.items()}
    torch.save(weights, Path(folder) / "weights.pt")


with tempfile.TemporaryDirectory() as scratch:
    {"fine_tune": fine_tune, "generate": continue_prompts, "load_and_save": load_and_save}[sys.argv[1]](scratch)
