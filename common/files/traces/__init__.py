"""Providers' messages and agents' traces, each read as one list of OpenAI chat messages."""
