"""The process around the engine: command line, settings, HTTP, events log and model store."""
