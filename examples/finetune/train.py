"""Fine-tunes a small model on the conversations that it lost, and measures what that changed.

It needs `pip install '.[local]' trl`, and no GPU. It writes `runs/` and `tuned/`. If it is
stopped, the same command carries on, and only an unfinished training starts again.
"""

import os
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import manyturn

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TUNED = Path("tuned")
DIFFICULTY = {"record": 2, "math": 1}
"""The demo's task, and one that the model is not trained on."""


def play(model: str | Path, task: str, seed: int, cases: int, out: str) -> manyturn.Run:
    return manyturn.run(
        "sharded",
        model={"name": f"local/{model}", "label": "SmolLM2"},
        task=task,
        options={"difficulty": DIFFICULTY[task]},
        settings="full,sharded",
        seed=seed,
        limit=cases,
        temperature=0,
        max_tokens=200,
        out=f"runs/{out}",
    )


def split(example: dict) -> dict:
    """A lost conversation holds the model's own wrong replies, so only the last turn is learnt."""
    messages = example.pop("messages")
    start = 1 + max(at for at, message in enumerate(messages) if message["role"] == "user")
    return example | {"prompt": messages[:start], "completion": messages[start:]}


def train(run: manyturn.Run) -> None:
    from datasets import Dataset
    from trl import SFTConfig, SFTTrainer

    examples = [split(example) for example in manyturn.export(run, format="sft")]
    settings = SFTConfig(
        output_dir="checkpoints",
        num_train_epochs=1,
        learning_rate=1e-4,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=2,
        max_length=None,
        use_cpu=True,
        bf16=False,
        model_init_kwargs={"dtype": "float32"},
        gradient_checkpointing=False,
        save_strategy="no",
        report_to="none",
    )
    trainer = SFTTrainer(MODEL, settings, train_dataset=Dataset.from_list(examples))
    trainer.train()
    trainer.save_model(str(TUNED))


if __name__ == "__main__":
    if not TUNED.exists():
        train(play(MODEL, "record", seed=1, cases=60, out="training"))
    for task in DIFFICULTY:
        before = play(MODEL, task, seed=0, cases=30, out=f"{task}-before")
        after = play(TUNED, task, seed=0, cases=30, out=f"{task}-after")
        for name, run in (("Before", before), ("After", after)):
            report = run.report()
            for row in report.rows:
                figures = f"{row.mean:.1%} ({row.low:.1%} to {row.high:.1%})"
                print(f"{name}, {task}, {row.setting}: {figures}")
            for gap in report.gaps:
                figures = f"{gap.difference:+.1%} ({gap.low:+.1%} to {gap.high:+.1%})"
                print(f"{name}, {task}, the gap: {figures}")
        for change in manyturn.compare(before, after).differences:
            figures = f"{change.difference:+.1%} ({change.low:+.1%} to {change.high:+.1%})"
            print(f"Change, {task}, {change.setting}: {figures}")
