"""Test doubles and helpers."""
