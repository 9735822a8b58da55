"""With PEFT, each step turns gradient checkpointing off and on again, which adds one more hook to the embedding."""

import tempfile

import datasets
import peft
import tokenizers
import transformers
import trl

words = ["<eos>", "the", "a", "cat", "sat", "ran", "on", "under", "mat", "tree"]
vocabulary = tokenizers.Tokenizer(tokenizers.models.WordLevel({word: i for i, word in enumerate(words)}, "<eos>"))
vocabulary.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=vocabulary, eos_token="<eos>", pad_token="<eos>")
model = transformers.LlamaForCausalLM(
    transformers.LlamaConfig(
        vocab_size=len(words), hidden_size=32, intermediate_size=64, num_hidden_layers=1, num_attention_heads=2
    )
)
pairs = [{"prompt": "the cat", "chosen": " sat on a mat", "rejected": " ran under a tree"}] * 120

with tempfile.TemporaryDirectory() as folder:
    settings = trl.DPOConfig(
        folder,
        num_train_epochs=1,
        per_device_train_batch_size=2,
        gradient_checkpointing=True,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
        use_cpu=True,
        bf16=False,
    )
    trl.DPOTrainer(
        model,
        args=settings,
        train_dataset=datasets.Dataset.from_list(pairs),
        processing_class=tokenizer,
        peft_config=peft.LoraConfig(target_modules=["q_proj"]),
    ).train()
