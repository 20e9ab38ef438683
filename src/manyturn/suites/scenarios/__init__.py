"""Conversations that users write for their own chatbot, and generated probes."""
