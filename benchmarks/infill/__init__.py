"""OpenAI's HumanEval-Infilling: gaps in Python functions, judged by their tests."""
