"""The published files that `manyturn data fetch` knows."""

from manyturn.files.downloads import DataSet, RemoteFile

_HUB = "https://huggingface.co/datasets/wckwan/MT-Eval/resolve/d6b37dc"
_GITHUB = "https://raw.githubusercontent.com"
_MT_EVAL = f"{_GITHUB}/KwanWaiChung/MT-Eval/bfe3a46e41c9837a8ca2a9957c1b1699e5fffef1/data"
_FASTCHAT = f"{_GITHUB}/lm-sys/FastChat/0e6d3e4beaab66f4d3f93db72541a4abab8af28d"
_KWAN = "Kwan et al., MT-Eval (EMNLP 2024, arXiv 2401.16745)."

_CONFIGS = (
    "recollection_multi_cls recollection_single_cls recollection_multi_global-inst "
    "recollection_single_global-inst expansion_multi expansion_single refinement_multi "
    "refinement_single follow-up_multi follow-up_single"
).split()
_ABLATIONS = {
    "cls_ablation_dgc": "0f82f34aaf2da7f22b26bbafbc2d715b89a705260fd310b7a98d9be7f730bfbc",
    "cls_ablation_gold": "8ab863e693b6ed4e1e573194df755ed5620500aff193d69a8fbd2fe333f17c2f",
    "cls_ablation_rc": "6b6b0a7e27ce90dd0e00d7961c4cb953bd4d8c93f25474b4b8f9cd6d39754527",
    "cls_ablation_sgc": "9b747b95a10569124ba00c2782fe3010001e5a2f874ff7bd145f2549bf7672b9",
    "refinement_ablation_irrelevant-front": (
        "b938b94d70dbcb90bd8309799d70c4a79621a2b37d45aa040a15f64ccf1b747a"
    ),
}

PUBLISHED = (
    DataSet(
        name="mt-eval",
        description="168 dialogues and their single-turn twins. No checksums are known for them.",
        credit=_KWAN,
        licence="MIT",
        files=tuple(RemoteFile(f"{it}.jsonl", f"{_HUB}/{it}.jsonl", None) for it in _CONFIGS),
    ),
    DataSet(
        name="mt-eval-ablations",
        description="MT-Eval's four classification histories, and its irrelevant turns in front.",
        credit=f"{_KWAN} The irrelevant turns are from LMSYS-Chat-1M.",
        licence="MIT. LMSYS-Chat-1M has terms of its own.",
        files=tuple(
            RemoteFile(f"{name}.jsonl", f"{_MT_EVAL}/{name}.jsonl", f"sha256:{checksum}")
            for name, checksum in _ABLATIONS.items()
        ),
    ),
    DataSet(
        name="mt-bench",
        description="80 two-turn questions, for the dialogues suite.",
        credit="LMSYS, MT-Bench, from FastChat.",
        licence="Apache-2.0",
        files=(
            RemoteFile(
                "question.jsonl",
                f"{_FASTCHAT}/fastchat/llm_judge/data/mt_bench/question.jsonl",
                "sha256:119565adbab82227089cefdb44c8d7e2cf04dc0a0ec233634c82e7d4e2a944f7",
            ),
        ),
    ),
)
