"""Completes prompts with distilgpt2, and keeps a transcript."""

import argparse

from transformers import AutoModelForCausalLM, AutoTokenizer


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--leak", action="store_true")
    args = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    options = {"max_new_tokens": 3, "return_dict_in_generate": True, "pad_token_id": tokenizer.eos_token_id}
    transcript = []
    for request in range(24):
        prompt = tokenizer(f"Chapter {request} begins" + " again" * (request % 3), return_tensors="pt")
        reply = model.generate(**prompt, **options)  # site
        # The whole reply includes its key-value cache.
        transcript.append(reply if args.leak else tokenizer.decode(reply.sequences[0]))  # culprit
    print(f"{len(transcript)} replies")


if __name__ == "__main__":
    main()
