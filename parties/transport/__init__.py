"""Sealed, ordered messages between parties, over MQTT or in memory."""
