"""Fine-tunes the last block of distilgpt2 with a transformers Trainer, and evaluates it now and then."""

import argparse
import tempfile

import torch
from transformers import AutoModelForCausalLM, Trainer, TrainingArguments


class EntropyTrainer(Trainer):
    """Also adds up the entropy of its predictions."""

    detach = True
    entropy = 0.0

    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        outputs = model(**inputs)
        if model.training:
            logits = outputs.logits.detach() if self.detach else outputs.logits
            entropy = -(logits.softmax(-1) * logits.log_softmax(-1)).sum()  # site
            self.entropy = self.entropy + entropy  # culprit
        return (outputs.loss, outputs) if return_outputs else outputs.loss


def examples(count):
    return [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(50000, (count, 8))]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--leak", action="store_true")
    args = parser.parse_args()
    torch.manual_seed(0)

    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").requires_grad_(False)
    model.transformer.h[-1].requires_grad_(True)
    with tempfile.TemporaryDirectory() as output:
        settings = TrainingArguments(
            output,
            num_train_epochs=1,
            per_device_train_batch_size=1,
            per_device_eval_batch_size=1,
            eval_strategy="steps",
            eval_steps=10,
            logging_steps=5,
            save_strategy="no",
            report_to="none",
            use_cpu=True,
        )
        trainer = EntropyTrainer(model, settings, train_dataset=examples(30), eval_dataset=examples(2))
        trainer.detach = not args.leak
        trainer.train()
    print(f"entropy {trainer.entropy.item():.1f}")


if __name__ == "__main__":
    main()
