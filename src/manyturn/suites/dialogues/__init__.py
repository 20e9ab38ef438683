"""Scripted dialogues, scored turn by turn: MT-Eval (Kwan et al., 2024) and MT-Bench."""
